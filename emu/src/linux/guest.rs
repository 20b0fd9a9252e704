//! Copies to and from the guest as a kernel does: a bad address is an `errno`.

use std::{ffi::OsString, os::unix::ffi::OsStringExt, path::PathBuf};

use unwind_core::Arch;

use super::{Kernel, reply::*, threads::Wait};
use crate::{
    code::Stepper,
    tracee::{Tracee, unicorn::Memory},
};

pub(super) const PATH_MAX: usize = 4096;

/// One system call of the running thread.
pub(super) struct Call<'a> {
    pub kernel: &'a mut Kernel,
    pub stepper: &'a mut Stepper,
    /// What it was waiting for, if it has been made before.
    pub resumed: Option<Wait>,
}

/// Two 32-bit fields as the word that holds them.
pub(super) fn pair(first: u32, second: u32) -> u64 {
    u64::from(first) | u64::from(second) << 32
}

impl Call<'_> {
    pub fn arch(&self) -> Arch {
        self.stepper.machine.arch()
    }

    pub fn memory(&self) -> &Memory {
        self.stepper.machine.memory()
    }

    pub fn memory_mut(&mut self) -> &mut Memory {
        self.stepper.machine.memory_mut()
    }

    /// The caller bounds `length`.
    pub fn bytes(&self, address: u64, length: usize) -> Reply<Vec<u8>> {
        let mut bytes = vec![0; length];
        require(self.memory().read_some(address, &mut bytes).len() == length, EFAULT)?;
        Ok(bytes)
    }

    pub fn get<const N: usize>(&self, address: u64) -> Reply<[u8; N]> {
        let mut bytes = [0; N];
        require(self.memory().read_some(address, &mut bytes).len() == N, EFAULT)?;
        Ok(bytes)
    }

    pub fn int(&self, address: u64) -> Reply<u32> {
        self.get(address).map(u32::from_le_bytes)
    }

    pub fn words<const N: usize>(&self, address: u64) -> Reply<[u64; N]> {
        let bytes = self.bytes(address, 8 * N)?;
        Ok(std::array::from_fn(|index| u64::from_le_bytes(bytes.as_chunks().0[index])))
    }

    /// `None` for a null address.
    pub fn optional_words<const N: usize>(&self, address: u64) -> Reply<Option<[u64; N]>> {
        (address != 0).then(|| self.words(address)).transpose()
    }

    /// A string, cut at `most` bytes.
    pub fn string(&self, address: u64, most: usize) -> Reply<Vec<u8>> {
        let mut buffer = vec![0; most];
        let readable = self.memory().read_some(address, &mut buffer);
        let whole = (readable.len() == most).then_some(most);
        let length = readable.iter().position(|&byte| byte == 0).or(whole).ok_or(EFAULT)?;
        Ok(readable[..length].to_vec())
    }

    pub fn path(&self, address: u64) -> Reply<PathBuf> {
        let bytes = self.string(address, PATH_MAX)?;
        require(bytes.len() < PATH_MAX, ENAMETOOLONG)?;
        Ok(OsString::from_vec(bytes).into())
    }

    /// How many of the `length` bytes at `address` the guest could write.
    pub fn room(&self, address: u64, length: u64) -> u64 {
        self.memory().reach(address, length, |access| access.write)
    }

    pub fn put(&mut self, address: u64, bytes: &[u8]) -> Reply {
        require(self.room(address, bytes.len() as u64) == bytes.len() as u64, EFAULT)?;
        self.memory().write(address, bytes)?;
        Ok(0)
    }

    pub fn put_int(&mut self, address: u64, value: u32) -> Reply {
        self.put(address, &value.to_le_bytes())
    }

    pub fn put_words(&mut self, address: u64, words: &[u64]) -> Reply {
        self.put(address, &words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>())
    }

    /// A null address means that the caller does not want the value.
    pub fn offer_words(&mut self, address: u64, words: &[u64]) -> Reply {
        if address == 0 { Ok(0) } else { self.put_words(address, words) }
    }
}
