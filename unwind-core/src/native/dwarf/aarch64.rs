//! Respells the aarch64 extensions that gimli refuses. None changes how a caller is found, and no
//! record moves.

use alloc::vec::Vec;
use core::ops::Range;

use gimli::{CommonInformationEntry, DwCfa, LittleEndian, Reader, constants as dw};

use super::section::Bytes;

/// The return address is signed with the B key; the frame has memory tags. Neither has data.
const NOTES: &[u8] = b"BG";

/// `DW_CFA_AARCH64_negate_ra_state_with_pc`. What went into a signature is no matter to one who
/// strips it, so the plain `DW_CFA_AARCH64_negate_ra_state` says as much.
pub(super) const NEGATE_WITH_PC: u8 = 0x2c;

/// The body of a CIE without those two letters, if it has either. What follows them moves up, which
/// spoils only the address of the personality routine.
pub(super) fn without_notes(cie: &[u8]) -> Option<Vec<u8>> {
    let (version, rest) = cie.split_first()?;
    let (letters, rest) = rest.split_at(rest.iter().position(|&byte| byte == 0)?);
    let kept = letters.iter().filter(|letter| !NOTES.contains(letter));
    (kept.clone().count() < letters.len()).then(|| {
        let mut body: Vec<u8> = [version].into_iter().chain(kept).chain(rest).copied().collect();
        body.resize(cie.len(), dw::DW_CFA_nop.0);
        body
    })
}

/// Where in `section` the FDE with this body has the instruction [`NEGATE_WITH_PC`].
pub(super) fn negations_with_pc(
    section: &[u8],
    body: Range<usize>,
    cie: &CommonInformationEntry<Bytes<'_>>,
) -> gimli::Result<Vec<usize>> {
    let mut rest = Bytes::new(&section[body.clone()], LittleEndian);
    let address = match cie.fde_address_encoding().map(|encoding| encoding.format()) {
        Some(dw::DW_EH_PE_uleb128 | dw::DW_EH_PE_sleb128) => Operand::Number,
        Some(dw::DW_EH_PE_udata2 | dw::DW_EH_PE_sdata2) => Operand::Fixed(2),
        Some(dw::DW_EH_PE_udata4 | dw::DW_EH_PE_sdata4) => Operand::Fixed(4),
        _ => Operand::Fixed(8),
    };
    skip(&mut rest, &[address, address])?;
    if cie.augmentation().is_some() {
        skip(&mut rest, &[Operand::Block])?;
    }
    let mut found = Vec::new();
    while let Ok(opcode) = rest.read_u8() {
        match (opcode, operands(opcode)) {
            (NEGATE_WITH_PC, _) => found.push(body.end - rest.len() - 1),
            _ if opcode == dw::DW_CFA_set_loc.0 => skip(&mut rest, &[address])?,
            (_, Some(operands)) => skip(&mut rest, operands)?,
            (_, None) => break,
        }
    }
    Ok(found)
}

#[derive(Clone, Copy)]
enum Operand {
    Fixed(usize),
    /// LEB128, signed or not.
    Number,
    /// A length, and that many bytes.
    Block,
}

fn operands(opcode: u8) -> Option<&'static [Operand]> {
    use Operand::{Block, Fixed, Number};
    // Three instructions keep an operand in their low six bits.
    Some(match DwCfa(if opcode < 0x40 { opcode } else { opcode & 0xc0 }) {
        dw::DW_CFA_nop
        | dw::DW_CFA_advance_loc
        | dw::DW_CFA_restore
        | dw::DW_CFA_remember_state
        | dw::DW_CFA_restore_state
        | dw::DW_CFA_AARCH64_negate_ra_state => &[],
        dw::DW_CFA_advance_loc1 => &[Fixed(1)],
        dw::DW_CFA_advance_loc2 => &[Fixed(2)],
        dw::DW_CFA_advance_loc4 => &[Fixed(4)],
        dw::DW_CFA_offset
        | dw::DW_CFA_restore_extended
        | dw::DW_CFA_undefined
        | dw::DW_CFA_same_value
        | dw::DW_CFA_def_cfa_register
        | dw::DW_CFA_def_cfa_offset
        | dw::DW_CFA_def_cfa_offset_sf
        | dw::DW_CFA_GNU_args_size => &[Number],
        dw::DW_CFA_offset_extended
        | dw::DW_CFA_offset_extended_sf
        | dw::DW_CFA_register
        | dw::DW_CFA_def_cfa
        | dw::DW_CFA_def_cfa_sf
        | dw::DW_CFA_val_offset
        | dw::DW_CFA_val_offset_sf => &[Number, Number],
        dw::DW_CFA_def_cfa_expression => &[Block],
        dw::DW_CFA_expression | dw::DW_CFA_val_expression => &[Number, Block],
        _ => return None,
    })
}

fn skip(rest: &mut Bytes<'_>, operands: &[Operand]) -> gimli::Result<()> {
    operands.iter().try_for_each(|operand| match *operand {
        Operand::Fixed(size) => rest.skip(size),
        Operand::Number => rest.skip_leb128(),
        Operand::Block => {
            let size = rest.read_uleb128_u32()?;
            rest.skip(size as usize)
        }
    })
}
