//! The files in which a JIT tells `perf` the names of its code: a perf map, or a jitdump.
//!
//! Their formats are in Linux's `tools/perf/Documentation`, as `jit-interface.txt` and
//! `jitdump-specification.txt`.

use std::{ops::Range, path::Path};

use rustc_hash::FxHashMap;

use super::Stepper;

const JITDUMP_MAGIC: u32 = 0x4a69_5444;
const JIT_CODE_LOAD: u32 = 0;
const JIT_CODE_MOVE: u32 = 1;
const JITDUMP_FLAGS_ARCH_TIMESTAMP: u64 = 1;

#[derive(Clone)]
pub(crate) struct CodeName {
    pub(crate) range: Range<u64>,
    pub(crate) name: String,
    /// When the JIT told of it, in nanoseconds.
    pub(crate) time: u64,
}

/// All that has been written to one such file.
pub(crate) struct CodeLog {
    is_jitdump: bool,
    bytes: Vec<u8>,
    /// The length after each write, and the time of that write.
    writes: Vec<(usize, u64)>,
}

impl CodeLog {
    /// `perf-PID.map` or `jit-PID.dump`.
    pub(crate) fn for_file(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_str()?;
        let has_form = |prefix, suffix| {
            let id = name.strip_prefix(prefix).and_then(|rest: &str| rest.strip_suffix(suffix));
            id.is_some_and(|id| id.parse::<u32>().is_ok())
        };
        let is_jitdump = has_form("jit-", ".dump");
        (is_jitdump || has_form("perf-", ".map")).then(|| Self {
            is_jitdump,
            bytes: Vec::new(),
            writes: Vec::new(),
        })
    }

    pub(crate) fn append(&mut self, bytes: &[u8], now: u64) {
        self.bytes.extend(bytes);
        self.writes.push((self.bytes.len(), now));
    }

    /// What cannot be read is passed over, as `perf` does.
    pub(crate) fn names(&self) -> Vec<CodeName> {
        let mut names = Vec::new();
        if self.is_jitdump {
            self.read_records(&mut names);
        } else {
            let mut offset = 0;
            for line in self.bytes.split_inclusive(|&byte| byte == b'\n') {
                names.extend(entry(&String::from_utf8_lossy(line), self.written_at(offset)));
                offset += line.len();
            }
        }
        names.retain(|name| !name.range.is_empty() && !name.name.is_empty());
        names
    }

    fn written_at(&self, offset: usize) -> u64 {
        self.writes[self.writes.partition_point(|write| write.0 <= offset)].1
    }

    /// Goes on until there is no whole record.
    fn read_records(&self, names: &mut Vec<CodeName>) -> Option<()> {
        let int =
            |bytes: &[u8], at: usize| Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?));
        let word =
            |bytes: &[u8], at: usize| Some(u64::from_le_bytes(*bytes.get(at..)?.first_chunk()?));
        int(&self.bytes, 0).filter(|&magic| magic == JITDUMP_MAGIC)?;
        let counts_ticks = word(&self.bytes, 32)? & JITDUMP_FLAGS_ARCH_TIMESTAMP != 0;
        let unit = if counts_ticks { Stepper::TICK } else { 1 };
        let (mut offset, mut by_index) = (int(&self.bytes, 8)? as usize, FxHashMap::default());
        loop {
            let record = self.bytes.get(offset..offset + int(&self.bytes, offset + 4)? as usize)?;
            let (stamp, written) = (word(record, 8)?.saturating_mul(unit), self.written_at(offset));
            let time = if stamp == 0 { written } else { stamp.min(written) };
            let range =
                |at| Some(word(record, at)?..word(record, at)?.checked_add(word(record, at + 8)?)?);
            match int(record, 0)? {
                JIT_CODE_LOAD => {
                    let name = record.get(56..)?.split(|&byte| byte == 0).next()?;
                    by_index.insert(word(record, 48)?, names.len());
                    names.push(CodeName {
                        range: range(32)?,
                        name: String::from_utf8_lossy(name).into(),
                        time,
                    });
                }
                JIT_CODE_MOVE if let Some(&index) = by_index.get(&word(record, 56)?) => {
                    names.push(CodeName {
                        range: range(40)?,
                        name: names[index].name.clone(),
                        time,
                    });
                }
                _ => {}
            }
            offset += record.len();
        }
    }
}

/// `START SIZE name`, in hexadecimal with or without `0x`.
fn entry(line: &str, time: u64) -> Option<CodeName> {
    let (start, rest) = line.trim().split_once(char::is_whitespace)?;
    let (size, name) = rest.trim_start().split_once(char::is_whitespace)?;
    let number =
        |text: &str| u64::from_str_radix(text.to_lowercase().trim_start_matches("0x"), 16).ok();
    let start = number(start)?;
    Some(CodeName {
        range: start..start.checked_add(number(size)?)?,
        name: name.trim().into(),
        time,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(file: &str, writes: &[&[u8]]) -> Vec<(Range<u64>, String, u64)> {
        let mut log = CodeLog::for_file(file.as_ref()).unwrap();
        (1..).zip(writes).for_each(|(count, bytes)| log.append(bytes, 100 * count));
        log.names().into_iter().map(|name| (name.range, name.name, name.time)).collect()
    }

    #[test]
    fn a_perf_map_is_read_however_it_is_spelt_and_cut() {
        let writes: [&[u8]; 2] =
            [b"1000 20 JS:*f a.js:1\r\nnonsense\n0x20", b"00  0X1F\tg\n30 0 empty\n4000 8 last"];
        let expected = [
            (0x1000..0x1020, "JS:*f a.js:1", 100),
            (0x2000..0x201f, "g", 100),
            (0x4000..0x4008, "last", 200),
        ];
        assert_eq!(
            read("/tmp/perf-7.map", &writes),
            expected.map(|(range, name, time)| (range, name.into(), time))
        );
        assert!(CodeLog::for_file("perf-old.map".as_ref()).is_none());
    }

    #[test]
    fn a_jitdump_names_loaded_and_moved_code_by_its_own_time_stamps() {
        let words =
            |words: &[u64]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>();
        let header = words(&[1 << 32 | u64::from(JITDUMP_MAGIC), 40, 0, 0, 0]);
        let load = words(&[64 << 32, 50, 0, 0x1000, 0x1000, 0x20, 9, u64::from(b'f')]);
        let moved = words(&[64 << 32 | 1, 70, 0, 0x3000, 0x1000, 0x3000, 0x20, 9]);
        let names = read("jit-7.dump", &[&header, &load, &moved, &load[..30]]);
        assert_eq!(names, [(0x1000..0x1020, "f".into(), 50), (0x3000..0x3020, "f".into(), 70)]);
        assert_eq!(read("jit-7.dump", &[&header, &[0; 64]]), []);
    }
}
