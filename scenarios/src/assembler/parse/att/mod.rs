//! Rewrites an x86-64 instruction from AT&T syntax to Intel's.
//!
//! ```text
//! addq $1, table+8(,%rax,4)      add qword ptr ["table"+8 + rax*4], 1
//! ```

mod mnemonic;

use super::statements::Statement;
use crate::assembler::{
    Checked,
    encode::{is_branch, is_prefix, register_width},
    tokens::{is_word_character, pieces, word},
};

/// An operand, whose text is in Intel syntax.
enum Operand {
    Register(String),
    Immediate(String),
    Memory(String),
    /// An expression alone: a branch's target, or else an address.
    Bare(String),
}

/// Whether a directive selects AT&T syntax, if it selects any.
pub(super) fn selected_by(directive: &str) -> Option<bool> {
    match directive {
        ".att_syntax" => Some(true),
        other => (other == ".intel_syntax").then_some(false),
    }
}

/// Whether, before any directive selects a syntax, an instruction has a form that Intel's lacks.
pub(super) fn starts_so(statements: &[Statement]) -> bool {
    let selects = |s: &Statement| s.directive().is_some_and(|d| selected_by(d.0).is_some());
    let unselected = statements.iter().take_while(|statement| !selects(statement));
    unselected.filter(|statement| statement.is_instruction()).any(|statement| {
        let (mnemonic, operands) = statement.text.split_at(word(&statement.text).len());
        pieces(operands).any(|piece| piece == "%")
            || ["retq", "callq", "jmpq"].contains(&mnemonic)
            || operands.trim_start().starts_with(if is_branch(&mnemonic.to_ascii_lowercase()) {
                '*'
            } else {
                '$'
            })
    })
}

pub(super) fn to_intel(mut text: &str) -> Checked<String> {
    let mut intel = String::new();
    while is_prefix(word(text)) {
        intel = format!("{intel}{} ", word(text));
        text = text[word(text).len()..].trim_start();
    }
    let (written, rest) = text.split_at(word(text).len());
    if !written.starts_with(|c: char| c.is_ascii_alphabetic()) {
        return Ok(intel + text);
    }
    let (is_indirect, rest) = rest.trim().strip_prefix('*').map_or((false, rest), |r| (true, r));
    let mut operands = split(rest).into_iter().map(operand).collect::<Checked<Vec<_>>>()?;
    let written = written.to_ascii_lowercase();
    if !written.starts_with("enter") {
        operands.reverse();
    }
    let (mnemonic, width) = mnemonic::to_intel(&written, &mut operands)?;
    let is_direct = match (is_branch(&mnemonic), is_indirect, &operands[..]) {
        (true, false, [Operand::Bare(_)]) => true,
        (true, true, [Operand::Register(_) | Operand::Memory(_) | Operand::Bare(_)]) => false,
        (true, ..) => return Err(format!("`{written}` takes a label, or `*` and an operand")),
        (false, true, _) => return Err("`*` belongs before the operand of a call or a jump".into()),
        (false, false, _) => false,
    };
    let size = width.map_or(String::new(), |width| format!("{width} ptr "));
    let texts = operands.into_iter().map(|operand| match operand {
        Operand::Register(text) | Operand::Immediate(text) => text,
        Operand::Bare(target) if is_direct => target,
        Operand::Bare(address) => format!("{size}[{address}]"),
        Operand::Memory(address) => format!("{size}{address}"),
    });
    Ok(format!("{intel}{mnemonic} {}", texts.collect::<Vec<_>>().join(", ")).trim_end().into())
}

/// Cuts at the commas outside parentheses.
fn split(text: &str) -> Vec<&str> {
    let (mut operands, mut start, mut end, mut depth) = (Vec::new(), 0, 0, 0);
    for piece in pieces(text) {
        depth += i32::from(piece == "(") - i32::from(piece == ")");
        if piece == "," && depth == 0 {
            operands.push(text[start..end].trim());
            start = end + 1;
        }
        end += piece.len();
    }
    operands.extend((!text.trim().is_empty()).then(|| text[start..].trim()));
    operands
}

fn operand(text: &str) -> Checked<Operand> {
    if let Some(value) = text.strip_prefix('$') {
        return Ok(Operand::Immediate(format!("offset {}", expression(value)?)));
    }
    let (segment, address) = match text.split_once(':') {
        Some((segment, address)) if text.starts_with('%') => (register(segment)? + ":", address),
        None if text.starts_with('%') => return register(text).map(Operand::Register),
        _ => (String::new(), text),
    };
    let registers = address.strip_suffix(')').and_then(|address| address.rsplit_once('('));
    let (displacement, mut terms) = match registers {
        Some((before, inside)) if inside.trim_start().starts_with(['%', ',']) => {
            (before.trim(), registers_of(inside)?)
        }
        _ if segment.is_empty() => return expression(address).map(Operand::Bare),
        _ => (address, Vec::new()),
    };
    if !displacement.is_empty() {
        terms.insert(0, expression(displacement)?);
    }
    Ok(Operand::Memory(format!("{segment}[{}]", terms.join(" + "))))
}

/// The terms of `BASE[, INDEX[, SCALE]]`.
fn registers_of(text: &str) -> Checked<Vec<String>> {
    let parts: Vec<_> = text.split(',').map(str::trim).collect();
    let (base, index) = match parts[..] {
        [base] => (base, None),
        [base, index] => (base, Some((index, "1"))),
        [base, index, scale @ ("1" | "2" | "4" | "8")] => (base, Some((index, scale))),
        _ => return Err("an address is `displacement(base, index, scale)`".into()),
    };
    let base = (!base.is_empty()).then(|| register(base));
    let index = index.map(|(index, scale)| Ok(format!("{}*{scale}", register(index)?)));
    base.into_iter().chain(index).collect()
}

fn register(text: &str) -> Checked<String> {
    let name = text.trim().strip_prefix('%').unwrap_or_default().to_ascii_lowercase();
    // The encoder says what is wrong with one of x87's or AVX-512's.
    let is_other = ["st", "xmm", "ymm", "zmm", "k"].iter().any(|bank| name.starts_with(bank));
    if register_width(&name).is_some() || name == "rip" || is_other {
        Ok(name)
    } else {
        Err(format!("expected a register, found `{}`", text.trim()))
    }
}

/// Puts each name in quotes, since it may be one of Intel's registers or keywords.
fn expression(text: &str) -> Checked<String> {
    let is_intel =
        |piece: &str| piece == "[" || piece.eq_ignore_ascii_case("ptr") && text.contains(' ');
    if register_width(&text.to_ascii_lowercase()).is_some() || pieces(text).any(is_intel) {
        return Err(format!(
            "`{text}` is Intel syntax, in a function that is in AT&T syntax: `.intel_syntax` and \
             `.att_syntax` switch between them"
        ));
    }
    let (mut quoted, mut previous) = (String::new(), "");
    for piece in pieces(text) {
        let is_name = piece.starts_with(|c: char| is_word_character(c) && !c.is_ascii_digit());
        match piece {
            "%" | ":" | "," | "]" => return Err(format!("`{text}` is not an operand")),
            _ if is_name && previous != "@" => quoted += &format!("\"{piece}\""),
            _ => quoted += piece,
        }
        previous = piece;
    }
    Ok(quoted)
}
