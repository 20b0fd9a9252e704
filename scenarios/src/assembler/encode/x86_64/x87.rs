//! The x87 instructions whose operands are registers.

use super::syntax::Operand;

/// The two opcode bytes, to which a register's depth is added.
type Opcode = (&'static str, u16);

/// `OP st(i)`
const ALONE: [Opcode; 5] =
    [("fld", 0xd9c0), ("ffree", 0xddc0), ("ffreep", 0xdfc0), ("fst", 0xddd0), ("fstp", 0xddd8)];

/// `OP st, st(i)`, where `st` may be left out.
const TO_TOP: [Opcode; 25] = [
    ("fadd", 0xd8c0),
    ("fmul", 0xd8c8),
    ("fcom", 0xd8d0),
    ("fcomp", 0xd8d8),
    ("fsub", 0xd8e0),
    ("fsubr", 0xd8e8),
    ("fdiv", 0xd8f0),
    ("fdivr", 0xd8f8),
    ("fxch", 0xd9c8),
    ("fcmovb", 0xdac0),
    ("fcmove", 0xdac8),
    ("fcmovbe", 0xdad0),
    ("fcmovu", 0xdad8),
    ("fcmovnb", 0xdbc0),
    ("fcmovne", 0xdbc8),
    ("fcmovnbe", 0xdbd0),
    ("fcmovnu", 0xdbd8),
    ("fucomi", 0xdbe8),
    ("fcomi", 0xdbf0),
    ("fucom", 0xdde0),
    ("fucomp", 0xdde8),
    ("fucomip", 0xdfe8),
    ("fucompi", 0xdfe8),
    ("fcomip", 0xdff0),
    ("fcompi", 0xdff0),
];

/// `OP st(i), st`. With a `p` after the mnemonic it also pops, and `st` may be left out.
const FROM_TOP: [Opcode; 6] = [
    ("fadd", 0xdcc0),
    ("fmul", 0xdcc8),
    ("fsubr", 0xdce0),
    ("fsub", 0xdce8),
    ("fdivr", 0xdcf0),
    ("fdiv", 0xdcf8),
];
const POPS: u16 = 0x0200;

pub(super) fn encode(mnemonic: &str, operands: &[Operand]) -> Option<[u8; 2]> {
    use Operand::Stack;
    let find = |table: &[Opcode], name| table.iter().find(|row| row.0 == name).map(|row| row.1);
    let popping = mnemonic.strip_suffix('p').and_then(|stem| Some(find(&FROM_TOP, stem)? | POPS));
    let (opcode, depth) = match *operands {
        [Stack(depth)] => (find(&ALONE, mnemonic).or(find(&TO_TOP, mnemonic)).or(popping)?, depth),
        [Stack(0), Stack(depth)] if popping.is_none() => (find(&TO_TOP, mnemonic)?, depth),
        [Stack(depth), Stack(0)] => (find(&FROM_TOP, mnemonic).or(popping)?, depth),
        _ => return None,
    };
    Some((opcode | u16::from(depth)).to_be_bytes())
}
