//! Tells what is wrong with a DWARF table from what is only beyond its reader.

use alloc::format;

use gimli::{DwCfa, DwOp, Error};

use crate::UnwindError;

/// The error for a walk that needed the rule for `address`, which gimli could not give.
pub(crate) fn refusal(address: u64, error: Error) -> UnwindError {
    let what = match error {
        Error::UnknownAugmentation => "an unknown augmentation",
        Error::UnknownCallFrameInstruction(DwCfa(0x1c..=0x3f)) => "a vendor's own instruction",
        Error::InvalidExpression(DwOp(0xe0..)) => "a vendor's own operation in an expression",
        Error::UnsupportedPointerEncoding(_) | Error::UnsupportedIndirectPointer => {
            "an aligned or indirect code address"
        }
        Error::TextRelativePointerButTextBaseIsUndefined
        | Error::DataRelativePointerButDataBaseIsUndefined => {
            "an address that counts from a section that was not given"
        }
        Error::UnsupportedSegmentSize(_) => "segmented addresses",
        Error::UnsupportedRegister(_) => "a register number above 65,535",
        Error::TooManyRegisterRules => "rules for more than 128 registers",
        Error::TooManyIterations => "an expression that runs more than 1,000 operations",
        Error::StackFull => "an expression that stacks more than 64 values",
        Error::UnsupportedEvaluation => "an operation that has no meaning on this machine",
        Error::CfiInstructionInInvalidContext => {
            let what = "an instruction stands where DWARF forbids it, such as def_cfa_register after \
                        def_cfa_expression, which libgcc and gdb let pass";
            return UnwindError::MalformedTable(address, what.into());
        }
        _ => return UnwindError::MalformedTable(address, format!("{error}")),
    };
    UnwindError::UnsupportedTable(address, what)
}
