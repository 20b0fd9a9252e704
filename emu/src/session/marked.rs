//! A real engine, whose scripts mark themselves between two calls of `stepwind_marks`.

use unwind_core::Os;

use super::error::Error;
use crate::{linux::ThreadId, oracle::SelfMarks, tracee::Tracee};

/// A mark has 8 bits for its script, and 16 for its region.
const MOST_SCRIPTS: usize = 1 << 8;
const MOST_REGIONS: usize = 1 << 16;
pub(super) const LONGEST_NAME: usize = 1024;

/// The marks of one thread.
pub(super) struct Marked {
    pub(super) thread: ThreadId,
    pub(super) marks: SelfMarks,
}

impl Marked {
    /// The thread is at the start of `stepwind_marks`. A null word ends the marks.
    pub(super) fn read(thread: ThreadId, tracee: &dyn Tracee) -> Result<Option<Self>, Error> {
        let argument = |index| tracee.register(tracee.arch().argument_registers(Os::Linux)[index]);
        let list = |index, most| match argument(index) {
            0 => Ok(None),
            address => names(address, most, tracee).map(Some).ok_or(Error::BadMarks("a list")),
        };
        let word = argument(0);
        if word == 0 {
            return Ok(None);
        }
        tracee.read(word, &mut [0; 4]).or(Err(Error::BadMarks("a word")))?;
        let (scripts, regions) =
            (list(1, MOST_SCRIPTS)?, list(2, MOST_REGIONS)?.unwrap_or_default());
        Ok(Some(Self { thread, marks: SelfMarks::new(word, scripts, regions, tracee) }))
    }
}

/// A list of C strings that ends in a null.
fn names(address: u64, most: usize, tracee: &dyn Tracee) -> Option<Vec<String>> {
    let mut names = Vec::new();
    for index in 0..=most as u64 {
        match tracee.word(address.wrapping_add(8 * index)).ok()? {
            0 => return Some(names),
            name => names.push(string(name, &mut [0; LONGEST_NAME], tracee)?.into_owned()),
        }
    }
    None
}

/// The C string at `address`, if it fits in `buffer`.
pub(super) fn string<'a>(
    address: u64,
    buffer: &'a mut [u8],
    tracee: &dyn Tracee,
) -> Option<std::borrow::Cow<'a, str>> {
    Some(
        std::ffi::CStr::from_bytes_until_nul(tracee.read_some(address, buffer))
            .ok()?
            .to_string_lossy(),
    )
}
