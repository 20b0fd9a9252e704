//! `poll` and `select`.

use super::{
    MAX_DESCRIPTORS,
    streams::{POLLERR, POLLHUP, READABLE, WRITABLE},
};
use crate::linux::{
    Awaited,
    clock::{nanoseconds, timespec, timeval},
    guest::Call,
    reply::*,
};

const POLLNVAL: u32 = 0x20;

/// A time-out in milliseconds. A negative one never comes.
pub(super) fn milliseconds(timeout: u64) -> Option<u64> {
    u64::try_from(timeout as i32).ok().map(|timeout| timeout * 1_000_000)
}

impl Call<'_> {
    /// Waits for descriptors, or gives zero if the deadline has come.
    pub(super) fn watch(&self, call: &str, deadline: Option<u64>) -> Reply {
        self.wait(Awaited::Descriptors(format!("in `{call}` for a descriptor")), deadline, Ok(0))
    }

    /// Makes a call whose time-out is at `address` in this unit, and writes back the time left.
    fn timed(
        &mut self,
        address: u64,
        unit: u64,
        call: impl FnOnce(&mut Self, Option<u64>) -> Reply,
    ) -> Reply {
        let timeout = self.optional_words(address)?.map(|words| nanoseconds(words, unit));
        let deadline = self.deadline(timeout.transpose()?);
        let count = call(self, deadline);
        if count.is_err() && self.kernel.interruption().is_none() {
            return count;
        }
        if let Some(left) = deadline.map(|deadline| deadline.saturating_sub(self.now())) {
            // Linux too lets the time-out be in read-only memory.
            let _ =
                self.put_words(address, &if unit == 1 { timespec(left) } else { timeval(left) });
        }
        count
    }

    pub fn poll(&mut self, list: u64, count: u64, timeout: u64) -> Reply {
        self.poll_until(list, count, self.deadline(milliseconds(timeout)))
    }

    pub fn ppoll(&mut self, list: u64, count: u64, timeout: u64) -> Reply {
        self.timed(timeout, 1, |call, deadline| call.poll_until(list, count, deadline))
    }

    fn poll_until(&mut self, list: u64, count: u64, deadline: Option<u64>) -> Reply {
        let (count, mut ready) = (u64::from(count as u32), 0);
        require(count <= MAX_DESCRIPTORS, EINVAL)?;
        for entry in (0..count).map(|index| list.wrapping_add(8 * index)) {
            let [word] = self.words(entry)?;
            let wanted = u32::from((word >> 32) as u16) | POLLERR | POLLHUP;
            let events = match word as i32 {
                ..0 => 0,
                _ => self.opened(word).map_or(POLLNVAL, |open| open.readiness() & wanted),
            };
            self.put(entry + 6, &(events as u16).to_le_bytes())?;
            ready += u64::from(events != 0);
        }
        match (ready, count) {
            (0, 0) => self.wait(Awaited::Signal, deadline, Ok(0)),
            (0, _) => self.watch("poll", deadline),
            _ => Ok(ready),
        }
    }

    pub fn pselect6(&mut self, arguments: [u64; 6]) -> Reply {
        let [mask, size] = self.optional_words(arguments[5])?.unwrap_or_default();
        self.mask_for_call(mask, size)?.select(arguments, 1)
    }

    /// `unit` is that of the time-out's second word, in nanoseconds.
    pub fn select(
        &mut self,
        [count, read, write, except, timeout, _]: [u64; 6],
        unit: u64,
    ) -> Reply {
        require(count as i32 >= 0, EINVAL)?;
        let count = u64::from(count as u32).min(MAX_DESCRIPTORS);
        let sets = [(read, READABLE | POLLHUP | POLLERR), (write, WRITABLE | POLLERR), (except, 0)];
        self.timed(timeout, unit, |call, deadline| {
            let (mut ready, mut results) = (0, Vec::new());
            for (address, events) in sets.into_iter().filter(|set| set.0 != 0) {
                let set = call.bytes(address, count.div_ceil(64) as usize * 8)?;
                let mut result = vec![0; set.len()];
                for number in (0..count as usize).filter(|n| set[n / 8] >> (n % 8) & 1 == 1) {
                    if call.opened(number as u64)?.readiness() & events != 0 {
                        result[number / 8] |= 1 << (number % 8);
                        ready += 1;
                    }
                }
                results.push((address, result));
            }
            if ready == 0 {
                call.watch("select", deadline)?;
            }
            results.iter().try_fold(0, |_, (address, set)| call.put(*address, set)).and(Ok(ready))
        })
    }
}
