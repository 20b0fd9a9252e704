//! Writes `.eh_frame` and its index, `.eh_frame_hdr`.
//!
//! gimli's writer is not used because it cannot pass `.cfi_escape`'s bytes through.

use gimli::{constants as dw, leb128::write::Leb128};
use unwind_core::{Arch, Register, Section};

use super::{Procedure, push_words};
use crate::{
    Error,
    assembler::{Cfi, Checked},
};

/// The GNU assembler's factor for offsets, on both architectures.
const DATA_ALIGNMENT: i32 = -8;

const RELATIVE_POINTER: u8 = dw::DW_EH_PE_pcrel.0 | dw::DW_EH_PE_sdata4.0;

pub(super) struct EhFrame {
    address: u64,
    pub bytes: Vec<u8>,
    /// One for each procedure, in order.
    pub entries: Vec<Fde>,
}

pub(super) struct Fde {
    start: u64,
    /// Where it is in the section.
    pub offset: u32,
}

impl EhFrame {
    pub fn new(arch: Arch, procedures: &[Procedure<'_, Cfi>], address: u64) -> Result<Self, Error> {
        let mut this = Self { address, bytes: Vec::new(), entries: Vec::new() };
        let mut cies: Vec<(Vec<u8>, u32)> = Vec::new();
        for procedure in procedures {
            let cie = cie(arch, procedure);
            let known = cies.iter().find(|known| known.0 == cie).map(|known| known.1);
            let cie_offset = known.unwrap_or_else(|| {
                let offset = this.push(&cie);
                cies.push((cie, offset));
                offset
            });
            let (start, end) = (procedure.range.start, procedure.range.end);
            let here = this.bytes.len() as u32;
            let pointer = start.wrapping_sub(address + u64::from(here) + 8) as u32;
            let mut fde = Vec::new();
            push_words(&mut fde, [here + 4 - cie_offset, pointer, (end - start) as u32]);
            fde.push(0); // The length of the augmentation data.
            program(arch, procedure, &mut fde)?;
            let offset = this.push(&fde);
            this.entries.push(Fde { start, offset });
        }
        push_words(&mut this.bytes, [0]);
        Ok(this)
    }

    /// The records of several sections that [`new`](Self::new) wrote, moved to `address`.
    pub fn join(sections: &[&Section], address: u64) -> Self {
        let mut this = Self { address, bytes: Vec::new(), entries: Vec::new() };
        for section in sections {
            let mut at = 0;
            while let [length, cie, pointer, ..] = section.data[at..].as_chunks().0 {
                let end = at + 4 + u32::from_le_bytes(*length) as usize;
                let offset = this.push(&section.data[at + 4..end]);
                if *cie != [0; 4] {
                    let field = section.address + at as u64 + 8;
                    let start = field.wrapping_add_signed(i32::from_le_bytes(*pointer).into());
                    let pointer = start.wrapping_sub(address + u64::from(offset) + 8) as u32;
                    this.bytes[offset as usize + 8..][..4].copy_from_slice(&pointer.to_le_bytes());
                    this.entries.push(Fde { start, offset });
                }
                at = end;
            }
        }
        this.entries.sort_by_key(|fde| fde.start);
        push_words(&mut this.bytes, [0]);
        this
    }

    /// Adds a record with its length and padding, and returns its offset.
    fn push(&mut self, record: &[u8]) -> u32 {
        let (offset, size) = (self.bytes.len(), (record.len() + 4).next_multiple_of(8));
        push_words(&mut self.bytes, [size as u32 - 4]);
        self.bytes.extend(record);
        self.bytes.resize(offset + size, dw::DW_CFA_nop.0);
        offset as u32
    }

    /// The search table, for a section at `address`.
    pub fn header(&self, address: u64) -> Vec<u8> {
        let table = dw::DW_EH_PE_datarel.0 | dw::DW_EH_PE_sdata4.0;
        let mut bytes = vec![1, RELATIVE_POINTER, dw::DW_EH_PE_udata4.0, table];
        let relative = |target: u64| target.wrapping_sub(address) as u32;
        push_words(&mut bytes, [relative(self.address - 4), self.entries.len() as u32]);
        for fde in &self.entries {
            push_words(&mut bytes, [fde.start, self.address + u64::from(fde.offset)].map(relative));
        }
        bytes
    }
}

fn code_alignment(arch: Arch) -> u8 {
    match arch {
        Arch::X86_64 => 1,
        Arch::Aarch64 => 4,
    }
}

fn cie(arch: Arch, procedure: &Procedure<'_, Cfi>) -> Vec<u8> {
    let mut directives = procedure.directives.iter().map(|directive| directive.what);
    let has = |flag: Cfi| directives.clone().any(|cfi| *cfi == flag);
    let mut bytes = b"\0\0\0\0\x01zR".to_vec();
    bytes.extend(has(Cfi::SignalFrame).then_some(b'S'));
    bytes.extend(has(Cfi::BKeyFrame).then_some(b'B'));
    bytes.extend(has(Cfi::MteTaggedFrame).then_some(b'G'));
    let (usual_column, rules): (u8, &[u8]) = match arch {
        Arch::X86_64 => (16, &[dw::DW_CFA_def_cfa.0, 7, 8, dw::DW_CFA_offset.0 | 16, 1]),
        Arch::Aarch64 => (30, &[dw::DW_CFA_def_cfa.0, 31, 0]),
    };
    let rules = if has(Cfi::Simple) { &[] } else { rules };
    let column = directives.find_map(|cfi| match cfi {
        Cfi::ReturnColumn(register) => Some(register.0 as u8),
        _ => None,
    });
    bytes.extend([0, code_alignment(arch)]);
    bytes.extend(Leb128::signed(DATA_ALIGNMENT.into()).bytes());
    bytes.extend([column.unwrap_or(usual_column), 1, RELATIVE_POINTER]);
    bytes.extend(rules);
    bytes
}

fn program(arch: Arch, procedure: &Procedure<'_, Cfi>, out: &mut Vec<u8>) -> Result<(), Error> {
    let mut location = procedure.range.start;
    for directive in &procedure.directives {
        let fault = |message| procedure.layout.error(directive.index, message);
        advance(arch, directive.address - location, out).map_err(fault)?;
        location = directive.address;
        instruction(directive.what, out).map_err(fault)?;
    }
    Ok(())
}

fn advance(arch: Arch, bytes: u64, out: &mut Vec<u8>) -> Checked<()> {
    let factor = code_alignment(arch).into();
    if !bytes.is_multiple_of(factor) {
        return Err("the data before this directive leaves it unaligned".into());
    }
    let delta = bytes / factor;
    let (opcode, size) = match delta {
        0 => return Ok(()),
        1..0x40 => (dw::DW_CFA_advance_loc.0 | delta as u8, 0),
        0x40..0x100 => (dw::DW_CFA_advance_loc1.0, 1),
        0x100..0x1_0000 => (dw::DW_CFA_advance_loc2.0, 2),
        _ => (dw::DW_CFA_advance_loc4.0, 4),
    };
    out.push(opcode);
    out.extend(&delta.to_le_bytes()[..size]);
    Ok(())
}

fn instruction(cfi: &Cfi, out: &mut Vec<u8>) -> Checked<()> {
    let number = |register: Register| Leb128::unsigned(register.0.into());
    let unsigned = |value: i32| Leb128::unsigned(value.unsigned_abs().into());
    let factored = |offset: i32| match offset % DATA_ALIGNMENT {
        0 => Ok(Leb128::signed((offset / DATA_ALIGNMENT).into())),
        _ => Err(format!("the offset {offset} is not a multiple of 8")),
    };
    let with_register =
        |opcode: dw::DwCfa, register: Register| dw::DwCfa(opcode.0 | register.0 as u8);
    let mut emit = |opcode: dw::DwCfa, operands: &[Leb128]| {
        out.push(opcode.0);
        out.extend(operands.iter().flat_map(Leb128::bytes));
    };
    match *cfi {
        Cfi::DefCfa(r, offset @ 0..) => emit(dw::DW_CFA_def_cfa, &[number(r), unsigned(offset)]),
        Cfi::DefCfa(r, offset) => emit(dw::DW_CFA_def_cfa_sf, &[number(r), factored(offset)?]),
        Cfi::DefCfaRegister(r) => emit(dw::DW_CFA_def_cfa_register, &[number(r)]),
        Cfi::DefCfaOffset(offset @ 0..) => emit(dw::DW_CFA_def_cfa_offset, &[unsigned(offset)]),
        Cfi::DefCfaOffset(offset) => emit(dw::DW_CFA_def_cfa_offset_sf, &[factored(offset)?]),
        Cfi::Offset(r @ Register(..0x40), offset @ ..=0) if offset % DATA_ALIGNMENT == 0 => {
            emit(with_register(dw::DW_CFA_offset, r), &[unsigned(offset / DATA_ALIGNMENT)]);
        }
        Cfi::Offset(r, offset) => {
            emit(dw::DW_CFA_offset_extended_sf, &[number(r), factored(offset)?]);
        }
        Cfi::ValOffset(r, offset) => {
            emit(dw::DW_CFA_val_offset_sf, &[number(r), factored(offset)?]);
        }
        Cfi::Register(r, other) => emit(dw::DW_CFA_register, &[number(r), number(other)]),
        Cfi::Restore(r @ Register(..0x40)) => emit(with_register(dw::DW_CFA_restore, r), &[]),
        Cfi::Restore(r) => emit(dw::DW_CFA_restore_extended, &[number(r)]),
        Cfi::Undefined(r) => emit(dw::DW_CFA_undefined, &[number(r)]),
        Cfi::SameValue(r) => emit(dw::DW_CFA_same_value, &[number(r)]),
        Cfi::NegateRaState => emit(dw::DW_CFA_AARCH64_negate_ra_state, &[]),
        Cfi::RememberState => emit(dw::DW_CFA_remember_state, &[]),
        Cfi::RestoreState => emit(dw::DW_CFA_restore_state, &[]),
        Cfi::Escape(ref bytes) => out.extend(bytes),
        Cfi::SignalFrame
        | Cfi::BKeyFrame
        | Cfi::MteTaggedFrame
        | Cfi::ReturnColumn(_)
        | Cfi::Simple
        | Cfi::CompactEncoding(_)
        | Cfi::StartProc
        | Cfi::EndProc => {}
    }
    Ok(())
}
