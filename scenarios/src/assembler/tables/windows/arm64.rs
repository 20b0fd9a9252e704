//! Writes ARM64's `.xdata` records.

use super::{
    Fragment, Sequence,
    arm64_code::{self, END, END_CHAINED, NOP},
    arm64_packed::Packed,
    scaled,
};
use crate::{
    Error,
    assembler::{Seh, tables::push_words},
};

/// Appends the record of `chain[0]`, or returns the packed word that takes its place.
pub(super) fn record(chain: &[&Fragment<'_>], out: &mut Vec<u8>) -> Result<Option<u32>, Error> {
    let fragment = chain[0];
    let fault = |message: &str| fragment.layout.error(fragment.index, message.into());
    // Codes run in the order of unwinding: a prologue's backwards, and an epilogue's forwards.
    let mut codes = Vec::new();
    for (depth, link) in chain.iter().enumerate() {
        codes.extend((depth == 1).then(|| vec![END_CHAINED]));
        codes.extend(encode(link, &link.prologue)?.into_iter().rev());
    }
    codes.push(vec![END]);
    let mut scopes = Vec::new();
    for epilogue in &fragment.epilogues {
        let mut own = encode(fragment, epilogue)?;
        own.push(vec![END]);
        let shared = codes.windows(own.len()).position(|window| window == own);
        let index: usize = codes[..shared.unwrap_or(codes.len())].iter().map(Vec::len).sum();
        if shared.is_none() {
            codes.extend(own);
        }
        if index >= 1020 {
            return Err(fault("the function has too many unwind codes"));
        }
        scopes.push(((epilogue.range.start - fragment.range.start) as u32 / 4, index as u32));
    }

    let length = (fragment.range.end - fragment.range.start) as u32;
    let ends_function =
        matches!(&fragment.epilogues[..], [e] if e.range.end + 4 == fragment.range.end);
    if let Some(word) = packed(chain, length, ends_function) {
        return Ok(Some(word));
    }
    let length = scaled(length, 4, 1 << 18)
        .ok_or_else(|| fault("one entry covers whole instructions, and under 1 MiB of them"))?;
    let mut bytes = codes.concat();
    bytes.resize(bytes.len().next_multiple_of(4), NOP);
    let words = bytes.len() as u32 / 4;
    // With the E bit, the header holds the one epilogue's index in place of a count of scopes.
    let single = scopes.pop_if(|scope| ends_function && scope.1 < 32);
    let count = single.map_or(scopes.len() as u32, |scope| scope.1);
    let header = length | u32::from(single.is_some()) << 21;
    match (count, words) {
        (..32, ..32) => push_words(out, [header | count << 22 | words << 27]),
        (..0x1_0000, ..256) => push_words(out, [header, count | words << 16]),
        _ => return Err(fault("the function has too many unwind codes")),
    }
    push_words(out, scopes.iter().map(|(offset, index)| offset | index << 22));
    out.extend(bytes);
    Ok(None)
}

fn normalised(sequence: &Sequence<'_>) -> Vec<Seh> {
    sequence.codes.iter().map(|code| arm64_code::normalise(code.what)).collect()
}

fn packed(chain: &[&Fragment<'_>], length: u32, ends_function: bool) -> Option<u32> {
    let prologue = normalised(&chain.last()?.prologue);
    let is_canonical = match chain {
        [whole] => {
            ends_function && Packed::is_epilogue(&prologue, &normalised(&whole.epilogues[0]))
        }
        [part, _] => part.prologue.codes.is_empty() && part.epilogues.is_empty(),
        _ => false,
    };
    Packed::recognise(&prologue).filter(|_| is_canonical)?.word(length, chain.len() > 1)
}

/// The bytes of each code. A reader finds its place by counting one code per instruction.
fn encode(fragment: &Fragment<'_>, sequence: &Sequence<'_>) -> Result<Vec<Vec<u8>>, Error> {
    let codes = normalised(sequence);
    let described = codes.iter().filter(|code| !matches!(code, Seh::Custom(_))).count() as u64;
    let instructions = (sequence.range.end - sequence.range.start) / 4;
    // An empty fragment never runs: it only lends its codes to those that it encloses.
    if described != instructions && !fragment.range.is_empty() {
        let index = sequence.codes.last().map_or(fragment.index, |code| code.index);
        let message = format!(
            "a prologue or epilogue needs one unwind code per instruction, and this one has \
             {described} for {instructions}: `.seh_nop` describes any that needs no undoing"
        );
        return Err(fragment.layout.error(index, message));
    }
    let encoded = codes.iter().zip(&sequence.codes).map(|(code, directive)| {
        arm64_code::encode(code).map_err(|message| fragment.layout.error(directive.index, message))
    });
    encoded.collect()
}
