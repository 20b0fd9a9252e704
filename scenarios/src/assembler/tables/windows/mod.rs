//! Writes `.pdata` and `.xdata`.

mod arm64;
mod arm64_code;
mod arm64_packed;
mod x64;

use std::ops::Range;

use unwind_core::Arch;

use super::{Image, Procedure, procedure::Directive, push_words};
use crate::{
    Error,
    assembler::{Seh, layout::Layout},
};

/// The code that one `.pdata` entry covers. Entries never overlap, so the code that follows a
/// chained fragment is a fragment too, with no prologue.
struct Fragment<'a> {
    layout: &'a Layout<'a>,
    /// The position in the listing that errors about the whole fragment point at.
    index: usize,
    range: Range<u64>,
    /// The fragment whose prologue has run before this one starts.
    parent: Option<usize>,
    prologue: Sequence<'a>,
    epilogues: Vec<Sequence<'a>>,
}

/// A prologue or an epilogue.
struct Sequence<'a> {
    range: Range<u64>,
    codes: Vec<&'a Directive<'a, Seh>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Part {
    Prologue,
    Body,
    Epilogue,
}

pub(super) fn write(
    arch: Arch,
    procedures: &[Procedure<'_, Seh>],
    image: &mut Image,
) -> Result<(), Error> {
    let (mut pdata, mut xdata) = (Vec::new(), Vec::new());
    let xdata_start = image.relative(image.next_address());
    for procedure in procedures {
        let fragments = fragments(procedure)?;
        let mut entries: Vec<Vec<u32>> = Vec::new();
        for fragment in &fragments {
            let ancestors = std::iter::successors(Some(fragment), |f| Some(&fragments[f.parent?]));
            let chain: Vec<_> = ancestors.collect();
            let [start, end] =
                [fragment.range.start, fragment.range.end].map(|a| image.relative(a));
            let record = xdata_start + xdata.len() as u32;
            let entry = match arch {
                Arch::X86_64 => {
                    x64::unwind_info(&chain, &mut xdata)?;
                    if let Some(parent) = fragment.parent {
                        push_words(&mut xdata, entries[parent].iter().copied());
                    }
                    vec![start, end, record]
                }
                Arch::Aarch64 => vec![start, arm64::record(&chain, &mut xdata)?.unwrap_or(record)],
            };
            if start < end {
                push_words(&mut pdata, entry.iter().copied());
            }
            entries.push(entry);
        }
    }
    image.push(".xdata", &xdata);
    image.push(".pdata", &pdata);
    Ok(())
}

/// How deep fragments may nest. Windows gives up on a longer chain.
const MAX_CHAIN: usize = 32;

fn fragments<'a>(procedure: &'a Procedure<'a, Seh>) -> Result<Vec<Fragment<'a>>, Error> {
    let layout = procedure.layout;
    let empty = |at| Sequence { range: at..at, codes: Vec::new() };
    let starting = |index, at, parent| Fragment {
        layout,
        index,
        range: at..procedure.range.end,
        parent,
        prologue: empty(at),
        epilogues: Vec::new(),
    };
    let first = procedure.directives.first().map_or(0, |directive| directive.index);
    let mut current = starting(first, procedure.range.start, None);
    let (mut done, mut part) = (Vec::new(), Part::Prologue);
    // The fragment that each open `.seh_startchained` began, after the function's own.
    let mut open = vec![0];
    for directive in &procedure.directives {
        let Directive { index, address, what } = *directive;
        let fault = |message: &str| Err(layout.error(index, message.into()));
        match (what, part, current.epilogues.last_mut()) {
            (Seh::EndPrologue, Part::Prologue, _) => {
                (current.prologue.range.end, part) = (address, Part::Body);
            }
            (Seh::StartEpilogue, Part::Prologue | Part::Body, _) => {
                current.epilogues.push(empty(address));
                part = Part::Epilogue;
            }
            (Seh::EndEpilogue, Part::Epilogue, Some(epilogue)) => {
                (epilogue.range.end, part) = (address, Part::Body);
            }
            (Seh::StartChained | Seh::EndChained, Part::Prologue | Part::Body, _) => {
                let is_start = *what == Seh::StartChained;
                match open.len() {
                    1 if !is_start => return fault("no `.seh_startchained` is open"),
                    MAX_CHAIN if is_start => return fault("fragments are nested too deeply"),
                    _ => open.truncate(open.len() - usize::from(!is_start)),
                }
                current.range.end = address;
                let next = starting(index, address, open.last().copied());
                done.push(std::mem::replace(&mut current, next));
                open.extend(is_start.then_some(done.len()));
                part = if is_start { Part::Prologue } else { Part::Body };
            }
            (Seh::EndPrologue, ..) => return fault("the prologue has already ended"),
            (Seh::EndEpilogue, ..) => return fault("no `.seh_startepilogue` is open"),
            (Seh::StartEpilogue | Seh::StartChained | Seh::EndChained, ..) => {
                return fault("the epilogue before this has no `.seh_endepilogue`");
            }
            (_, Part::Prologue, _) => {
                current.prologue.codes.push(directive);
                current.prologue.range.end = address;
            }
            (_, Part::Epilogue, Some(epilogue)) => epilogue.codes.push(directive),
            _ => return fault("this directive is in neither a prologue nor an epilogue"),
        }
    }
    if part == Part::Epilogue {
        let last = procedure.directives.last().map_or(0, |directive| directive.index);
        return Err(layout.error(last, "this epilogue has no `.seh_endepilogue`".into()));
    }
    done.push(current);
    Ok(done)
}

/// `bytes / unit`, for a field that holds values below `limit`.
fn scaled(bytes: u32, unit: u32, limit: u32) -> Option<u32> {
    Some(bytes / unit).filter(|&units| bytes.is_multiple_of(unit) && units < limit)
}
