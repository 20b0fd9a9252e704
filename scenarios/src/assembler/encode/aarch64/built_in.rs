//! The instructions that Keystone lacks, or cannot read in every radix.

use super::{
    atomics,
    syntax::{Instruction, Operand},
};
use crate::assembler::{Checked, tokens::narrow};

const HINT: u32 = 0xd503_201f;

/// What a register operand's number 31 means, and the bit at which its field starts.
type Slot = (&'static str, u32);

/// The encoding, or `None` for an instruction that is left to Keystone.
pub(super) fn encode(instruction: &Instruction) -> Checked<Option<u32>> {
    let Instruction { mnemonic, lanes, operands, .. } = instruction;
    let wrong = || format!("`{mnemonic}` cannot take these operands");
    match &operands[..] {
        [vectors @ .., Operand::Float(value)] if matches!(vectors, [Operand::Register(r), ..] if r.starts_with('v')) =>
        {
            let word = vector_float(mnemonic, lanes.as_deref(), vectors, *value);
            return word.map(Some).ok_or_else(wrong);
        }
        [.., Operand::Float(_)] if lanes.is_some() => return Err(wrong()),
        _ if lanes.is_some() => return Ok(None),
        _ => {}
    }
    if let Some(atomic) = atomics::find(mnemonic) {
        return atomic.encode(operands).map(Some).ok_or_else(wrong);
    }
    if let Some((word, slots)) = pointer_authentication(mnemonic) {
        let field = |(operand, (other, shift)): (&Operand, &Slot)| match operand {
            Operand::Register(name) if name == other => Some(31 << shift),
            _ => number(operand, 'x').map(|number| number << shift),
        };
        let fields: Option<u32> = operands.iter().zip(slots).map(field).sum();
        let fields = fields.filter(|_| operands.len() == slots.len()).ok_or_else(wrong)?;
        return Ok(Some(word | fields));
    }
    Ok(Some(match (mnemonic.as_str(), &operands[..]) {
        ("bti", []) => HINT | 32 << 5,
        ("bti", [Operand::Keyword(targets)]) => {
            let targets = ["c", "j", "jc"].iter().position(|t| t == targets).ok_or_else(wrong)?;
            HINT | (34 + 2 * targets as u32) << 5
        }
        ("udf", [Operand::Immediate(value)]) => narrow::<u16>(*value)?.into(),
        (_, [.., Operand::Float(_)]) => float(mnemonic, operands).ok_or_else(wrong)?,
        _ => return Ok(None),
    }))
}

fn pointer_authentication(mnemonic: &str) -> Option<(u32, &'static [Slot])> {
    let among = |names: &str| (0..).zip(names.split(' ')).find(|n| n.1 == mnemonic).map(|n| n.0);
    Some(if mnemonic == "xpaclri" {
        (HINT | 7 << 5, &[])
    } else if let Some(n) = among("pacia1716 pacib1716 autia1716 autib1716") {
        (HINT | (8 + 2 * n) << 5, &[])
    } else if let Some(n) = among("paciaz paciasp pacibz pacibsp autiaz autiasp autibz autibsp") {
        (HINT | (24 + n) << 5, &[])
    } else if let Some(n) = among("pacia pacib pacda pacdb autia autib autda autdb") {
        (0xdac1_0000 | n << 10, &[("xzr", 0), ("sp", 5)])
    } else if let Some(n) =
        among("paciza pacizb pacdza pacdzb autiza autizb autdza autdzb xpaci xpacd")
    {
        (0xdac1_03e0 | (8 + n) << 10, &[("xzr", 0)])
    } else if let Some(n) = among("braa brab blraa blrab") {
        (0xd71f_0800 | (n & 1) << 10 | (n >> 1) << 21, &[("xzr", 5), ("sp", 0)])
    } else if let Some(n) = among("braaz brabz blraaz blrabz") {
        (0xd61f_081f | (n & 1) << 10 | (n >> 1) << 21, &[("xzr", 5)])
    } else {
        (0xd65f_0bff | among("retaa retab")? << 10, &[])
    })
}

/// A scalar `fmov` of a constant, or a comparison with zero.
fn float(mnemonic: &str, operands: &[Operand]) -> Option<u32> {
    let [first, others @ .., Operand::Float(value)] = operands else { return None };
    let (is_double, bank) = if number(first, 'd').is_some() { (1, 'd') } else { (0, 's') };
    let register = number(first, bank)?;
    let word = match (mnemonic, others, value.to_bits()) {
        ("fcmp", [], 0) => 0x1e20_2008 | register << 5,
        ("fcmpe", [], 0) => 0x1e20_2018 | register << 5,
        ("fmov", [], 0) => 0x1e27_03e0 | is_double << 31 | register,
        ("fmov", [], _) => 0x1e20_1000 | eight_bits(*value)? << 13 | register,
        (_, [source], 0) => {
            0x5000_0000 | with_zero(mnemonic)? | number(source, bank)? << 5 | register
        }
        _ => return None,
    };
    Some(word | is_double << 22)
}

/// The same for vectors, whose lanes are either `stated` once or given with each.
fn vector_float(
    mnemonic: &str,
    stated: Option<&str>,
    vectors: &[Operand],
    value: f64,
) -> Option<u32> {
    let split = |operand: &Operand| {
        let Operand::Register(name) = operand else { return None };
        let name = name.strip_prefix('v')?;
        let (number, lanes) = stated.map(|lanes| (name, lanes)).or(name.split_once('.'))?;
        let (is_full, is_double) = match lanes {
            "2s" => (0, 0),
            "4s" => (1, 0),
            _ => (lanes == "2d").then_some((1, 1))?,
        };
        Some((number.parse::<u32>().ok()?, is_full, is_double))
    };
    let (register, is_full, is_double) = split(&vectors[0])?;
    let word = match (mnemonic, &vectors[1..], value.to_bits()) {
        ("fmov", [], _) => {
            let bits = eight_bits(value)?;
            0x0f00_f400 | is_double << 29 | (bits >> 5) << 16 | (bits & 31) << 5
        }
        (_, [source], 0) => {
            let source = split(source).filter(|s| (s.1, s.2) == (is_full, is_double))?;
            with_zero(mnemonic)? | is_double << 22 | source.0 << 5
        }
        _ => return None,
    };
    Some(word | is_full << 30 | register)
}

/// The opcode that compares each lane with zero.
fn with_zero(mnemonic: &str) -> Option<u32> {
    Some(match mnemonic {
        "fcmgt" => 0x0ea0_c800,
        "fcmge" => 0x2ea0_c800,
        "fcmeq" => 0x0ea0_d800,
        "fcmle" => 0x2ea0_d800,
        "fcmlt" => 0x0ea0_e800,
        _ => return None,
    })
}

/// Eight bits hold a sign, an exponent from -3 to 4 and a four-bit fraction.
fn eight_bits(value: f64) -> Option<u32> {
    (0..256).find(|&bits: &u32| {
        let exponent = ((bits >> 4 & 7) ^ 4) as i32 - 3;
        let sign = if bits < 128 { 1.0 } else { -1.0 };
        sign * f64::from(16 + (bits & 15)) / 16.0 * 2f64.powi(exponent) == value
    })
}

pub(super) fn number(operand: &Operand, bank: char) -> Option<u32> {
    let Operand::Register(name) = operand else { return None };
    name.strip_prefix(bank)?.parse().ok()
}
