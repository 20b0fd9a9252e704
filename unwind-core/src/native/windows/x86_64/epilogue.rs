//! Recognises the one shape that an x64 epilogue may have:
//!
//! ```text
//! add rsp, N  or  lea rsp, [frame register + N]    optional
//! pop REGISTER                                     any number
//! ret  or  a jump that leaves the function
//! ```

use super::register;
use crate::native::windows::undo::{Place, Undo};
use crate::{Arch, Register};

/// If `code`, which is at `rva`, is an epilogue or the end of one: what it does before it leaves.
pub(super) fn rest_of(
    code: &[u8],
    rva: u32,
    frame_register: Option<Register>,
    leaves: impl Fn(u32) -> bool,
) -> Option<Undo> {
    let mut undo = Undo::new(Arch::X86_64);
    let mut rest = match code {
        [0x48, 0x83, 0xc4, rest @ ..] => adjust(&mut undo, rest, 1)?,
        [0x48, 0x81, 0xc4, rest @ ..] => adjust(&mut undo, rest, 4)?,
        [rex @ (0x48 | 0x49), 0x8d, modrm @ (0x60..=0x67 | 0xa0..=0xa7), rest @ ..] => {
            let base = register((rex & 1) << 3 | modrm & 7);
            // r12 as a base takes an index byte, and the system does not know that form.
            if frame_register != Some(base) || modrm & 7 == 4 {
                return None;
            }
            undo.sp = Place { register: base, offset: 0 };
            adjust(&mut undo, rest, if *modrm < 0x80 { 1 } else { 4 })?
        }
        _ => code,
    };
    loop {
        let (number, after) = match rest {
            [pop @ 0x58..=0x5f, after @ ..] => (pop & 7, after),
            [rex @ 0x40..=0x4f, pop @ 0x58..=0x5f, after @ ..] => ((rex & 1) << 3 | pop & 7, after),
            _ => break,
        };
        undo.pop(register(number));
        rest = after;
    }
    let jump_leaves = |operand, size| {
        let (distance, after) = signed(operand, size)?;
        let next = rva.wrapping_add((code.len() - after.len()) as u32);
        Some(leaves(next.wrapping_add_signed(distance)))
    };
    let ends = match rest.strip_prefix(&[BND]).unwrap_or(rest) {
        [0xc2 | 0xc3, ..] | [0xf3, 0xc3, ..] => true,
        [0xeb, operand @ ..] => jump_leaves(operand, 1)?,
        [0xe9, operand @ ..] => jump_leaves(operand, 4)?,
        // Through an import slot, or any indirect jump with REX.W, which a switch's jump lacks.
        [0xff, 0x25, ..] => true,
        [0x48..=0x4f, 0xff, modrm, ..] => modrm & 0x38 == 0x20,
        _ => false,
    };
    ends.then_some(undo)
}

const BND: u8 = 0xf2;

fn adjust<'a>(undo: &mut Undo, operand: &'a [u8], size: usize) -> Option<&'a [u8]> {
    let (bytes, rest) = signed(operand, size)?;
    undo.free(bytes.into());
    Some(rest)
}

/// An operand of one or four bytes, and what follows it.
fn signed(code: &[u8], size: usize) -> Option<(i32, &[u8])> {
    let (operand, rest) = code.split_at_checked(size)?;
    let value = match operand {
        [byte] => byte.cast_signed().into(),
        _ => i32::from_le_bytes(operand.try_into().ok()?),
    };
    Some((value, rest))
}
