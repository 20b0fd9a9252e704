//! AT&T's mnemonics, most of which are Intel's with a letter for the size.

use super::Operand;
use crate::assembler::{
    Checked,
    encode::{is_condition, register_width},
};

/// The mnemonics whose suffix is the size of their first operand, and of any in memory.
const SIZED: &str = "adc adcx add adox and andn bextr blsi blsmsk blsr bsf bsr bswap bt btc btr \
    bts bzhi cmp cmpxchg dec div idiv imul inc lzcnt mov movabs movbe movnti mul mulx neg nop not \
    or pdep pext pop popcnt push rcl rcr rdrand rdseed rol ror rorx sal sar sarx sbb shl shld \
    shlx shr shrd shrx sub test tzcnt xadd xchg xor";

/// Those whose suffix is the size of their first operand alone.
const TO_REGISTER: &str = "lea cvtsd2si cvtss2si cvttsd2si cvttss2si vcvtsd2si vcvtss2si \
    vcvttsd2si vcvttss2si";

/// Those whose suffix is the size of their last operand alone.
const FROM_INTEGER: &str = "crc32 cvtsi2sd cvtsi2ss vcvtsi2sd vcvtsi2ss";

const RENAMED: [(&str, &str); 16] = [
    ("cbtw", "cbw"),
    ("cwtl", "cwde"),
    ("cltq", "cdqe"),
    ("cwtd", "cwd"),
    ("cltd", "cdq"),
    ("cqto", "cqo"),
    ("callq", "call"),
    ("jmpq", "jmp"),
    ("retq", "ret"),
    ("enterq", "enter"),
    ("leaveq", "leave"),
    ("movsl", "movsd"),
    ("cmpsl", "cmpsd"),
    ("lodsl", "lodsd"),
    ("stosl", "stosd"),
    ("scasl", "scasd"),
];

const FLOAT: &str = "fld fst fstp fadd fsub fsubr fmul fdiv fdivr fcom fcomp";
const FLOAT_INTEGER: &str =
    "fild fist fistp fisttp fiadd fisub fisubr fimul fidiv fidivr ficom ficomp";

/// Intel's mnemonic, and its word for the size of an operand in memory.
type Translation = (String, Option<&'static str>);

fn is_among(names: &str, name: &str) -> bool {
    names.split(' ').any(|other| other == name)
}

fn size(suffix: &str) -> Option<(u32, &'static str)> {
    Some(match suffix {
        "b" => (8, "byte"),
        "w" => (16, "word"),
        "l" => (32, "dword"),
        "q" => (64, "qword"),
        _ => return None,
    })
}

/// `operands` are in Intel's order. One that AT&T leaves out is added.
pub(super) fn to_intel(written: &str, operands: &mut Vec<Operand>) -> Checked<Translation> {
    if let Some((_, intel)) = RENAMED.iter().find(|names| names.0 == written) {
        return Ok(((*intel).into(), None));
    }
    if written.starts_with('f') {
        return Ok(x87(written, operands));
    }
    let is_vector = |o: &Operand| matches!(o, Operand::Register(name) if name.contains("mm"));
    let check = |operand: Option<&Operand>, bits| match operand {
        Some(Operand::Register(name)) if register_width(name) != Some(bits) => {
            Err(format!("`{written}` takes a register of {bits} bits, which `%{name}` is not"))
        }
        _ => Ok(()),
    };
    let (stem, suffix) = written.split_at_checked(written.len() - 1).unwrap_or_default();
    let is_move = stem.strip_prefix("cmov").is_some_and(is_condition);
    let (mnemonic, width) = match (size(suffix), stem.split_at_checked(4)) {
        (Some((to, _)), Some((kind @ ("movs" | "movz"), from))) if !from.is_empty() => {
            let Some((from, width)) = size(from) else { return Ok((written.into(), None)) };
            check(operands.first(), to).and(check(operands.last(), from))?;
            (format!("{kind}x"), Some(width))
        }
        _ if written == "movq" && operands.iter().any(is_vector) => (written.into(), None),
        (Some((32, _)), _) if is_among("push pop call ret", stem) => {
            return Err(format!("`{written}` is 32-bit code, and only 64-bit code is supported"));
        }
        (Some((8 | 16, _)), _)
            if stem == "push" && matches!(operands[..], [Operand::Immediate(_)]) =>
        {
            return Err("a number can be pushed only as eight bytes".into());
        }
        (Some((bits, width)), _) if is_among(SIZED, stem) || is_move => {
            check(operands.first(), bits).map(|()| (stem.into(), Some(width)))?
        }
        (Some((bits, _)), _) if is_among(TO_REGISTER, stem) => {
            check(operands.first(), bits).map(|()| (stem.into(), None))?
        }
        (Some((bits, width)), _) if is_among(FROM_INTEGER, stem) => {
            check(operands.last(), bits).map(|()| (stem.into(), Some(width)))?
        }
        _ if written != "crc32" && is_among(FROM_INTEGER, written) => {
            (written.into(), Some("dword"))
        }
        _ => (written.into(), None),
    };
    if is_among("shld shrd", &mnemonic) && operands.len() == 2 {
        operands.push(Operand::Register("cl".into()));
    }
    Ok((mnemonic, width))
}

fn x87(written: &str, operands: &[Operand]) -> Translation {
    let sized = |names, sizes: &[(&str, &'static str)]| {
        sizes.iter().find_map(|(suffix, width)| {
            let stem = written.strip_suffix(suffix).filter(|stem| is_among(names, stem))?;
            Some((stem.into(), Some(*width)))
        })
    };
    let integers = [("s", "word"), ("l", "dword"), ("q", "qword"), ("ll", "qword")];
    if let [Operand::Memory(_) | Operand::Bare(_)] = operands {
        let floats = sized(FLOAT, &[("s", "dword"), ("l", "qword"), ("t", "tbyte")]);
        return floats.or(sized(FLOAT_INTEGER, &integers)).unwrap_or((written.into(), None));
    }
    // With a destination that is not the top of the stack, AT&T has `fsub` and `fsubr` the wrong
    // way round, and `fdiv` and `fdivr` too.
    let is_deep = matches!(operands, [Operand::Register(r), _] if r != "st" && r != "st(0)");
    let swapped = match written.split_at_checked(4) {
        Some((stem @ ("fsub" | "fdiv"), rest)) => match (rest, is_deep) {
            ("", true) => format!("{stem}r"),
            ("r", true) => stem.into(),
            ("p", _) => format!("{stem}rp"),
            ("rp", _) => format!("{stem}p"),
            _ => written.into(),
        },
        _ => written.into(),
    };
    (swapped, None)
}
