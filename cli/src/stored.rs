//! Reports and baselines that users have kept.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read},
    path::Path,
};

use encoding_rs_io::DecodeReaderBytesBuilder;
use stepwind_emu::Baseline;

use crate::{console, error::Error};

/// A line for each of 100,000 faults fits.
const MAX_BASELINE_BYTES: u64 = 16 << 20;

/// A file's text: UTF-8, or whatever a byte-order mark says.
pub fn open(path: &Path) -> Result<impl Read + use<>, Error> {
    let file = File::open(path).map_err(|cause| console::cannot("read", path, cause))?;
    Ok(BufReader::new(DecodeReaderBytesBuilder::new().strip_bom(true).build(file)))
}

pub fn baseline(path: &Path) -> Result<Baseline, Error> {
    let text = io::read_to_string(open(path)?.take(MAX_BASELINE_BYTES + 1))
        .map_err(|cause| console::cannot("read", path, cause))?;
    if text.len() as u64 > MAX_BASELINE_BYTES {
        let limit = format!("a baseline has at most {} MiB", MAX_BASELINE_BYTES >> 20);
        return Err(console::cannot("read", path, limit));
    }
    text.parse().map_err(|cause| console::cannot("read", path, cause))
}

/// Whether a file is a baseline, be it damaged or in the midst of a merge.
pub fn is_baseline(path: &Path) -> bool {
    let lines = open(path).map(|text| BufReader::new(text.take(MAX_BASELINE_BYTES)).lines());
    lines.is_ok_and(|lines| lines.map_while(Result::ok).any(|it| it.starts_with(Baseline::HEADER)))
}
