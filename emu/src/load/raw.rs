//! Code straight from a compiler, with no file around it.

use std::ops::Range;

use unwind_core::{Arch, Os};

use super::{
    LoadError, entry,
    image::{Access, Image, Symbol},
};
use crate::model::Program;

/// Machine code and its unwind tables, as a JIT has them in memory.
///
/// Everything is one module. The offsets in `.pdata` and `__unwind_info` count from its lowest
/// address.
///
/// ```
/// use stepwind_emu::load::RawCode;
/// use unwind_core::{Arch, Os};
///
/// # let eh_frame = [0; 4];
/// let program = RawCode::new("jit", Arch::X86_64, Os::Linux)
///     .function("identity", 0x10000, [0x48, 0x89, 0xf8, 0xc3]) // mov rax, rdi; ret
///     .section(".eh_frame", 0x20000, eh_frame)
///     .load("identity", &[7])?;
/// assert_eq!(program.entry, 0x10000);
/// # Ok::<(), stepwind_emu::load::LoadError>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct RawCode {
    name: String,
    arch: Arch,
    os: Os,
    pieces: Vec<Piece>,
}

#[derive(Clone, Debug)]
struct Piece {
    role: Role,
    address: u64,
    bytes: Vec<u8>,
}

#[derive(Clone, Debug)]
enum Role {
    Function(String),
    Section(String),
    Data,
}

impl RawCode {
    /// No code yet. `os` decides the calling convention and the red zone.
    pub fn new(name: impl Into<String>, arch: Arch, os: Os) -> Self {
        Self { name: name.into(), arch, os, pieces: Vec::new() }
    }

    /// Adds a function, already linked for this address.
    pub fn function(self, name: impl Into<String>, address: u64, code: impl Into<Vec<u8>>) -> Self {
        self.with(Role::Function(name.into()), address, code.into())
    }

    /// Adds a read-only section that unwinders see: `.eh_frame`, `.pdata`, `.xdata` or
    /// `__unwind_info`.
    pub fn section(self, name: impl Into<String>, address: u64, bytes: impl Into<Vec<u8>>) -> Self {
        self.with(Role::Section(name.into()), address, bytes.into())
    }

    /// Adds memory that the code can read and write.
    pub fn data(self, address: u64, bytes: impl Into<Vec<u8>>) -> Self {
        self.with(Role::Data, address, bytes.into())
    }

    fn with(mut self, role: Role, address: u64, bytes: Vec<u8>) -> Self {
        self.pieces.push(Piece { role, address, bytes });
        self
    }

    /// Makes a program that calls the function `entry` with these integer arguments.
    pub fn load(&self, entry: &str, arguments: &[u64]) -> Result<Program, LoadError> {
        let base = self.pieces.iter().map(|piece| piece.address).min().unwrap_or(0);
        let mut image = Image::at(self.arch, self.os, base, 0, "raw code cannot start by itself");
        for Piece { role, address, bytes } in &self.pieces {
            let (address, size) = (*address, bytes.len() as u64);
            let (writable, executable) =
                (matches!(role, Role::Data), matches!(role, Role::Function(_)));
            image.map(address, size, bytes, Access { writable, executable })?;
            match role {
                Role::Function(name) => {
                    image.symbols.push(Symbol::new(name, address, size, true));
                    image.code.push(address..address + size);
                }
                Role::Section(name) => image.add_section(name, address, bytes)?,
                Role::Data => {}
            }
        }
        add_text(&mut image)?;
        entry::program(&self.name, image, Some(entry), arguments)
    }
}

/// Unwinders that read instructions look for them in one section, so it spans every function.
fn add_text(image: &mut Image) -> Result<(), LoadError> {
    const LIMIT: u64 = 64 << 20;
    let span = |a: Range<u64>, b: Range<u64>| a.start.min(b.start)..a.end.max(b.end);
    let Some(Range { start, end }) = image.code.iter().cloned().reduce(span) else { return Ok(()) };
    if end - start > LIMIT {
        let what = "the span from the first function to the last";
        return Err(LoadError::TooLarge { what, size: end - start, limit: LIMIT });
    }
    let mut text = vec![0; (end - start) as usize];
    // Tables may lie between functions, and a lookup by address may find them here first.
    for segment in image.segments.iter().filter(|s| (start..end).contains(&s.range.start)) {
        text[(segment.range.start - start) as usize..][..segment.data.len()]
            .copy_from_slice(&segment.data);
    }
    image.add_section(if image.os == Os::Macos { "__text" } else { ".text" }, start, &text)
}
