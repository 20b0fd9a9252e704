//! Runs the rebase and bind programs of `LC_DYLD_INFO`.
//!
//! Each byte holds an opcode in its high half and a small operand in its low half. goblin reads no
//! rebases, and it would collect as many binds as a damaged count asks for.

use goblin::mach::bind_opcodes::*;

use super::Linker;
use crate::load::{LoadError, reader::Reader};

const REBASE_OPCODE_DONE: u8 = 0x00;
const REBASE_OPCODE_SET_TYPE_IMM: u8 = 0x10;
const REBASE_OPCODE_SET_SEGMENT_AND_OFFSET_ULEB: u8 = 0x20;
const REBASE_OPCODE_ADD_ADDR_ULEB: u8 = 0x30;
const REBASE_OPCODE_ADD_ADDR_IMM_SCALED: u8 = 0x40;
const REBASE_OPCODE_DO_REBASE_IMM_TIMES: u8 = 0x50;
const REBASE_OPCODE_DO_REBASE_ULEB_TIMES: u8 = 0x60;
const REBASE_OPCODE_DO_REBASE_ADD_ADDR_ULEB: u8 = 0x70;
const REBASE_OPCODE_DO_REBASE_ULEB_TIMES_SKIPPING_ULEB: u8 = 0x80;

/// What one opcode does to the current address.
enum Step {
    Advance(u64),
    /// Fixes `times` pointers, with `skip` bytes after each.
    Fix {
        times: u64,
        skip: u64,
    },
}

impl Step {
    fn take(
        self,
        address: &mut u64,
        mut fix: impl FnMut(u64) -> Result<(), LoadError>,
    ) -> Result<(), LoadError> {
        match self {
            Self::Advance(distance) => *address = address.wrapping_add(distance),
            // Only a single fix may step backwards. A run then leaves its segment, and so ends.
            Self::Fix { times: 2.., skip: 0x1_0000_0000.. } => {
                return Err(LoadError::malformed("a run of fixups goes backwards"));
            }
            Self::Fix { times, skip } => {
                for _ in 0..times {
                    fix(*address)?;
                    *address = address.wrapping_add(8).wrapping_add(skip);
                }
            }
        }
        Ok(())
    }
}

pub(super) fn rebase(mut table: Reader<'_>, linker: &mut Linker<'_>) -> Result<(), LoadError> {
    let mut address = 0;
    while !table.is_empty() {
        let step = match split(table.u8()?) {
            (REBASE_OPCODE_DONE, _) => break,
            (REBASE_OPCODE_SET_TYPE_IMM, BIND_TYPE_POINTER) => continue,
            (REBASE_OPCODE_SET_SEGMENT_AND_OFFSET_ULEB, index) => {
                address = linker.segment(index.into())?;
                Step::Advance(table.uleb()?)
            }
            (REBASE_OPCODE_ADD_ADDR_ULEB, _) => Step::Advance(table.uleb()?),
            (REBASE_OPCODE_ADD_ADDR_IMM_SCALED, words) => Step::Advance(8 * u64::from(words)),
            (REBASE_OPCODE_DO_REBASE_IMM_TIMES, times) => {
                Step::Fix { times: times.into(), skip: 0 }
            }
            (REBASE_OPCODE_DO_REBASE_ULEB_TIMES, _) => Step::Fix { times: table.uleb()?, skip: 0 },
            (REBASE_OPCODE_DO_REBASE_ADD_ADDR_ULEB, _) => {
                Step::Fix { times: 1, skip: table.uleb()? }
            }
            (REBASE_OPCODE_DO_REBASE_ULEB_TIMES_SKIPPING_ULEB, _) => {
                Step::Fix { times: table.uleb()?, skip: table.uleb()? }
            }
            (opcode, operand) => return Err(unknown(&table, opcode | operand)),
        };
        step.take(&mut address, |address| linker.image.rebase(address))?;
    }
    Ok(())
}

pub(super) fn bind(mut table: Reader<'_>, linker: &mut Linker<'_>) -> Result<(), LoadError> {
    let (mut address, mut symbol, mut weak, mut addend) = (0, "", false, 0);
    while !table.is_empty() {
        let step = match split(table.u8()?) {
            // In the lazy table, `DONE` ends each entry.
            (BIND_OPCODE_DONE | BIND_OPCODE_SET_DYLIB_ORDINAL_IMM, _)
            | (BIND_OPCODE_SET_DYLIB_SPECIAL_IMM, _)
            | (BIND_OPCODE_SET_TYPE_IMM, BIND_TYPE_POINTER) => continue,
            (BIND_OPCODE_SET_DYLIB_ORDINAL_ULEB, _) => {
                table.uleb()?;
                continue;
            }
            (BIND_OPCODE_SET_SYMBOL_TRAILING_FLAGS_IMM, flags) => {
                (symbol, weak) = (table.name()?, flags & BIND_SYMBOL_FLAGS_WEAK_IMPORT != 0);
                continue;
            }
            (BIND_OPCODE_SET_ADDEND_SLEB, _) => {
                addend = table.sleb()?;
                continue;
            }
            (BIND_OPCODE_SET_SEGMENT_AND_OFFSET_ULEB, index) => {
                address = linker.segment(index.into())?;
                Step::Advance(table.uleb()?)
            }
            (BIND_OPCODE_ADD_ADDR_ULEB, _) => Step::Advance(table.uleb()?),
            (BIND_OPCODE_DO_BIND, _) => Step::Fix { times: 1, skip: 0 },
            (BIND_OPCODE_DO_BIND_ADD_ADDR_ULEB, _) => Step::Fix { times: 1, skip: table.uleb()? },
            (BIND_OPCODE_DO_BIND_ADD_ADDR_IMM_SCALED, words) => {
                Step::Fix { times: 1, skip: 8 * u64::from(words) }
            }
            (BIND_OPCODE_DO_BIND_ULEB_TIMES_SKIPPING_ULEB, _) => {
                Step::Fix { times: table.uleb()?, skip: table.uleb()? }
            }
            (opcode, operand) => return Err(unknown(&table, opcode | operand)),
        };
        step.take(&mut address, |address| {
            let target = linker.resolve(symbol, weak);
            linker.image.write(address, target.wrapping_add_signed(addend))
        })?;
    }
    Ok(())
}

fn split(byte: u8) -> (u8, u8) {
    (byte & BIND_OPCODE_MASK, byte & BIND_IMMEDIATE_MASK)
}

fn unknown(table: &Reader<'_>, byte: u8) -> LoadError {
    table.error(&format!("holds the unknown opcode {byte:#04x}"))
}
