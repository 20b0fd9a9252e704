//! What the guest prints.

use std::collections::VecDeque;

use crate::linux::Reason;

const MAX_KEPT: usize = 256 << 20;
const TAIL_BYTES: usize = 2000;
const TAIL_LINES: usize = 10;

pub(crate) struct Output {
    /// All of the standard output, if anyone wants it.
    kept: Option<Vec<u8>>,
    tail: VecDeque<u8>,
}

impl Output {
    pub fn new(keeps_all: bool) -> Self {
        Self { kept: keeps_all.then(Vec::new), tail: VecDeque::new() }
    }

    pub fn write(&mut self, is_standard_output: bool, bytes: &[u8]) -> Result<(), Reason> {
        if let Some(kept) = self.kept.as_mut().filter(|_| is_standard_output) {
            if kept.len() + bytes.len() > MAX_KEPT {
                return Err(Reason::Limit(MAX_KEPT as u64 >> 20, "MiB of output for --stdout"));
            }
            kept.extend(bytes);
        }
        self.tail.extend(&bytes[bytes.len().saturating_sub(TAIL_BYTES)..]);
        self.tail.drain(..self.tail.len().saturating_sub(TAIL_BYTES));
        Ok(())
    }

    pub fn kept(&self) -> &[u8] {
        self.kept.as_deref().unwrap_or_default()
    }

    pub fn last_lines(&self) -> Vec<String> {
        let bytes = Vec::from(self.tail.clone());
        let lines: Vec<_> =
            String::from_utf8_lossy(&bytes).trim_end().lines().map(String::from).collect();
        lines[lines.len().saturating_sub(TAIL_LINES)..].to_vec()
    }
}
