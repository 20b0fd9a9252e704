//! Text in double quotes, and the directives that make data of it.

use crate::assembler::Checked;

pub(super) fn is_directive(name: &str) -> bool {
    [".ascii", ".asciz", ".string"].contains(&name)
}

/// The length of the string that `text` starts with, with both quotes, if its line closes it.
pub(super) fn length(text: &str, has_escapes: bool) -> Option<usize> {
    let mut is_escaped = false;
    let mut line = text.bytes().skip(1).take_while(|&byte| byte != b'\n');
    let inside = line.position(|byte| {
        let is_end = byte == b'"' && !is_escaped;
        is_escaped = has_escapes && byte == b'\\' && !is_escaped;
        is_end
    });
    inside.map(|inside| inside + 2)
}

/// The bytes of a directive, if it is one that takes strings.
pub(super) fn read(name: &str, operands: &str) -> Option<Checked<Vec<u8>>> {
    is_directive(name).then(|| {
        let (mut bytes, mut rest) = (Vec::new(), operands.trim_start());
        loop {
            let end = rest.starts_with('"').then(|| length(rest, true)).flatten();
            let end = end.ok_or("expected a string in double quotes")?;
            unescape(&rest.as_bytes()[1..end - 1], &mut bytes)?;
            bytes.extend((name != ".ascii").then_some(0));
            rest = match rest[end..].trim_start() {
                "" => return Ok(bytes),
                more => more.strip_prefix(',').ok_or("expected `,` after a string")?.trim_start(),
            };
        }
    })
}

fn unescape(mut text: &[u8], bytes: &mut Vec<u8>) -> Checked<()> {
    loop {
        let (byte, rest) = match text {
            [] => return Ok(()),
            [b'\\', b'0'..=b'7', ..] => number(&text[1..], 8, 3)?,
            [b'\\', b'x', digits @ ..] => number(digits, 16, 8)?,
            [b'\\', letter, rest @ ..] => {
                let known = b"bfnrtv\"\\".iter().position(|known| known == letter);
                let unknown = || format!("unknown escape `\\{}`", letter.escape_ascii());
                (b"\x08\x0c\n\r\t\x0b\"\\"[known.ok_or_else(unknown)?], rest)
            }
            [byte, rest @ ..] => (*byte, rest),
        };
        bytes.push(byte);
        text = rest;
    }
}

/// The byte that at most `longest` digits give, and what follows them.
fn number(text: &[u8], radix: u32, longest: usize) -> Checked<(u8, &[u8])> {
    let digits = text.iter().take(longest).map_while(|&digit| char::from(digit).to_digit(radix));
    let value = digits.clone().reduce(|value, digit| value * radix + digit);
    let byte = value.and_then(|value| u8::try_from(value).ok());
    Ok((byte.ok_or("an escape must give a number from 0 to 255")?, &text[digits.count()..]))
}
