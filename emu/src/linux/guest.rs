//! Copies to and from the guest as a kernel does: a bad address is an `errno`.

use std::ops::Range;

use super::calls::{EFAULT, Reply};
use crate::{model::PAGE, tracee::unicorn::Machine};

pub(super) fn get<const N: usize>(machine: &Machine, address: u64) -> Result<[u8; N], i64> {
    let mut bytes = [0; N];
    let whole = machine.memory().read_some(address, &mut bytes).len() == N;
    whole.then_some(bytes).ok_or(EFAULT)
}

/// A null address means that the caller does not want the value.
pub(super) fn put(machine: &mut Machine, address: u64, bytes: &[u8]) -> Reply {
    if address == 0 || bytes.is_empty() {
        return Ok(0);
    }
    let ends = [address, address.saturating_add(bytes.len() as u64 - 1)];
    if !ends.iter().all(|&end| machine.memory().access(end).is_some_and(|access| access.write)) {
        return Err(EFAULT);
    }
    machine.write(address, bytes).map_or(Err(EFAULT), |()| Ok(0))
}

pub(super) fn put_words(machine: &mut Machine, address: u64, words: &[u64]) -> Reply {
    put(machine, address, &words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>())
}

/// Zeroes memory for its next user, without making the host commit untouched pages.
pub(super) fn clear(machine: &mut Machine, ranges: impl IntoIterator<Item = Range<u64>>) -> Reply {
    static ZEROS: [u8; PAGE as usize] = [0; PAGE as usize];
    let mut page = ZEROS;
    for range in ranges {
        for address in range.clone().step_by(ZEROS.len()) {
            let size = PAGE.min(range.end - address) as usize;
            if machine.memory().read_some(address, &mut page[..size]) != &ZEROS[..size] {
                machine.write(address, &ZEROS[..size]).or(Err(EFAULT))?;
            }
        }
    }
    Ok(0)
}
