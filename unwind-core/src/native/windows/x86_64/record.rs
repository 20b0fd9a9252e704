//! `RUNTIME_FUNCTION` and `UNWIND_INFO`.

use alloc::vec::Vec;
use core::ops::Range;

use super::register;
use crate::Register;
use crate::native::table::{Fault, bits, read_u16, read_u32};
use crate::native::windows::{image::Image, undo::Place};

/// The system's own limit, which also ends a chain that is a circle.
const MAX_CHAIN: usize = 32;
const FLAG_CHAINED: u32 = 4;
const UWOP_EPILOG: u8 = 6;

/// An entry of the function table.
#[derive(Clone, Copy)]
pub(super) struct Function {
    begin: u32,
    end: u32,
    unwind_info: u32,
}

/// The unwind information of one function or fragment.
pub(super) struct Record {
    /// The RVA of the code that it describes.
    pub begin: u32,
    /// The bottom of the fixed allocation, by the frame register.
    pub frame: Option<Place>,
    /// Last instruction first, each with the offset at which its instruction ends.
    pub codes: Vec<(u8, Code)>,
    /// The RVAs of its epilogues. Only version 2 lists them.
    pub epilogues: Option<Vec<Range<u32>>>,
    parent: Option<Function>,
}

/// What one instruction of a prologue did.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Code {
    Push(Register),
    Allocate(u32),
    SetFrame,
    Save(Register, u32),
    SaveVector,
    MachineFrame { error_code: bool },
}

impl Function {
    pub fn find(image: &Image, rva: u32) -> Result<Option<Self>, Fault> {
        let function = image.entry_before::<12>(rva).map(|entry| Self::parse(entry, 0));
        Ok(function.transpose()?.filter(|function| rva < function.end))
    }

    fn parse(data: &[u8], offset: usize) -> Result<Self, Fault> {
        let word = |index: usize| read_u32(data, offset + 4 * index);
        Ok(Self { begin: word(0)?, end: word(1)?, unwind_info: word(2)? })
    }

    /// The function's own record, then those it is chained to. It is never empty.
    pub fn chain(mut self, image: &Image) -> Result<Vec<Record>, Fault> {
        let mut chain = Vec::new();
        for _ in 0..MAX_CHAIN {
            let data = image.bytes_from(self.unwind_info & !1)?;
            // An odd RVA names another entry, which stands in for this one.
            if self.unwind_info & 1 == 1 {
                self = Self::parse(data, 0)?;
                continue;
            }
            let record = Record::parse(data, self)?;
            let parent = record.parent;
            chain.push(record);
            match parent {
                Some(parent) => self = parent,
                None => return Ok(chain),
            }
        }
        Err(Fault::Malformed("the chain of records does not end"))
    }
}

impl Record {
    fn parse(data: &[u8], Function { begin, end, .. }: Function) -> Result<Self, Fault> {
        let header = read_u32(data, 0)?;
        let (version, flags) = (bits(header, 0, 3), bits(header, 3, 5));
        if !matches!(version, 1 | 2) {
            return Err(Fault::Unsupported("a version other than 1 or 2"));
        }
        let count = bits(header, 16, 8) as usize;
        let frame = match bits(header, 24, 4) as u8 {
            0 => None,
            number => {
                let offset = -16 * i64::from(bits(header, 28, 4));
                Some(Place { register: register(number), offset })
            }
        };
        let slots = data.get(4..4 + 2 * count).ok_or(Fault::CUT_SHORT)?;
        let codes = parse_codes(slots, version)?;
        let epilogues = (version == 2).then(|| parse_epilogues(slots, end));
        let parent = (flags & FLAG_CHAINED != 0)
            .then(|| Function::parse(data, 4 + 2 * count.next_multiple_of(2)))
            .transpose()?;
        if frame.is_none() && codes.iter().any(|&(_, code)| code == Code::SetFrame) {
            return Err(Fault::Malformed("a code sets the frame register, but none is named"));
        }
        Ok(Self { begin, frame, codes, epilogues, parent })
    }
}

/// Epilogue codes come first. The first gives the size that all the epilogues have, and says whether
/// one ends the function. Each other gives the distance from an epilogue to `end`, or is padding.
fn parse_epilogues(slots: &[u8], end: u32) -> Vec<Range<u32>> {
    let codes =
        slots.as_chunks().0.iter().take_while(|[_, operation]| operation & 15 == UWOP_EPILOG);
    let mut codes = codes.map(|&[low, operation]| (u32::from(low), u32::from(operation >> 4)));
    let Some((size, flags)) = codes.next() else { return Vec::new() };
    let others = codes.map(|(low, high)| high << 8 | low).take_while(|&distance| distance != 0);
    let distances = (flags & 1 == 1).then_some(size).into_iter().chain(others);
    let starts = distances.filter_map(|distance| end.checked_sub(distance));
    starts.map(|start| start..start.saturating_add(size)).collect()
}

/// A code takes one slot of two bytes, and its operand up to two more.
fn parse_codes(mut slots: &[u8], version: u32) -> Result<Vec<(u8, Code)>, Fault> {
    let mut codes = Vec::new();
    while let [end, operation, operand @ ..] = slots {
        let info = operation >> 4;
        let near = || read_u16(operand, 0).map(|words| 8 * u32::from(words));
        let (code, operand_bytes) = match operation & 15 {
            0 => (Some(Code::Push(register(info))), 0),
            1 if info == 0 => (Some(Code::Allocate(near()?)), 2),
            1 => (Some(Code::Allocate(read_u32(operand, 0)?)), 4),
            2 => (Some(Code::Allocate(8 * (u32::from(info) + 1))), 0),
            3 => (Some(Code::SetFrame), 0),
            4 => (Some(Code::Save(register(info), near()?)), 2),
            5 => (Some(Code::Save(register(info), read_u32(operand, 0)?)), 4),
            UWOP_EPILOG if version == 2 => (None, 0),
            8 => (Some(Code::SaveVector), 2),
            9 => (Some(Code::SaveVector), 4),
            10 => (Some(Code::MachineFrame { error_code: info != 0 }), 0),
            _ => return Err(Fault::Malformed("an unwind code is not a known one")),
        };
        codes.extend(code.map(|code| (*end, code)));
        slots = operand.get(operand_bytes..).ok_or(Fault::CUT_SHORT)?;
    }
    Ok(codes)
}
