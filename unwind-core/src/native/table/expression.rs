//! DWARF expressions, as call frame rules use them.

use alloc::{boxed::Box, format, string::String, vec::Vec};

use gimli::{
    DwOp, Encoding, EndianSlice, Evaluation, EvaluationResult, EvaluationStorage, LittleEndian,
    Location, Operation, Piece, Value,
};

use super::{Base, cursor::Cursor, refusal, rule::name};
use crate::{Arch, Register, UnwindError};

/// A program for DWARF's stack machine.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Expression {
    pub bytecode: Box<[u8]>,
    pub encoding: Encoding,
    /// What to add to the operand of `DW_OP_addr`.
    pub bias: u64,
}

/// An expression can branch backwards, so it may never end.
const MAX_OPERATIONS: u32 = 1000;

type Bytes<'a> = EndianSlice<'a, LittleEndian>;

/// Room for an evaluation without the heap. The depth is libgcc's.
struct OnStack;

impl<'a> EvaluationStorage<Bytes<'a>> for OnStack {
    type Stack = [Value; 64];
    type ExpressionStack = [(Bytes<'a>, Bytes<'a>); 0];
    type Result = [Piece<Bytes<'a>>; 1];
}

impl Expression {
    /// Runs the expression in the frame at `cursor`, with `cfa` on its stack if there is one.
    #[cold]
    pub(super) fn evaluate(&self, cursor: &Cursor, cfa: Option<u64>) -> Result<u64, UnwindError> {
        let address = cursor.at.address();
        let forbidden = || {
            let reason = "an expression uses an operation that call frame rules may not";
            UnwindError::MalformedTable(address, reason.into())
        };
        let mut machine = Evaluation::<_, OnStack>::new_in(self.bytes(), self.encoding);
        machine.set_max_iterations(MAX_OPERATIONS);
        if let Some(cfa) = cfa {
            machine.set_initial_value(cfa);
        }
        let mut state = machine.evaluate();
        loop {
            state = match state.map_err(|error| refusal(address, error))? {
                EvaluationResult::Complete => break,
                EvaluationResult::RequiresRegister { register, .. } => {
                    machine.resume_with_register(Value::Generic(cursor.get(Register(register.0))?))
                }
                EvaluationResult::RequiresMemory { address, size, space: None, .. } => {
                    let mut word = [0; 8];
                    let bytes = word.get_mut(..size.into()).ok_or_else(forbidden)?;
                    cursor.sample.memory.read(address, bytes)?;
                    machine.resume_with_memory(Value::Generic(u64::from_le_bytes(word)))
                }
                EvaluationResult::RequiresRelocatedAddress(stated) => {
                    machine.resume_with_relocated_address(stated.wrapping_add(self.bias))
                }
                EvaluationResult::RequiresMemory { .. }
                | EvaluationResult::RequiresTls(_)
                | EvaluationResult::RequiresEntryValue(_) => {
                    let what =
                        "an address space, a thread-local or an entry value in an expression";
                    return Err(UnwindError::UnsupportedTable(address, what));
                }
                _ => return Err(forbidden()),
            };
        }
        match machine.as_result() {
            [Piece { location: Location::Address { address }, .. }] => Ok(*address),
            // The standard has no place for `DW_OP_regN` here, but libgcc takes it as the contents.
            [Piece { location: Location::Register { register }, .. }] => {
                cursor.get(Register(register.0))
            }
            _ => Err(forbidden()),
        }
    }

    /// The result, if it is the same in every frame.
    pub fn constant(&self) -> Option<u64> {
        let mut machine = Evaluation::<_, OnStack>::new_in(self.bytes(), self.encoding);
        machine.set_max_iterations(MAX_OPERATIONS);
        machine.evaluate().ok().filter(|state| *state == EvaluationResult::Complete)?;
        match machine.as_result() {
            [Piece { location: Location::Address { address }, .. }] => Some(*address),
            _ => None,
        }
    }

    /// Its result, if it only adds to a register, and perhaps reads the word there.
    pub(super) fn sum(&self) -> Option<super::Value> {
        let operations: Vec<_> = self.operations().collect::<Option<_>>()?;
        let [Operation::RegisterOffset { register, offset, .. }, ref rest @ ..] = operations[..]
        else {
            return None;
        };
        let base = Base::Register(Register(register.0));
        match rest {
            [] => Some(super::Value::Is(base, offset)),
            [Operation::Deref { size: 8, space: false, .. }] => {
                Some(super::Value::At(base, offset))
            }
            _ => None,
        }
    }

    pub fn reads_pc(&self, arch: Arch) -> bool {
        let pc = Cursor::program_counter(arch).0;
        self.operations()
            .flatten()
            .any(|it| matches!(it, Operation::RegisterOffset { register, .. } if register.0 == pc))
    }

    /// `None` stands for one that cannot be read.
    fn operations(&self) -> impl Iterator<Item = Option<Operation<Bytes<'_>>>> {
        let mut rest = self.bytes();
        core::iter::from_fn(move || {
            (!rest.is_empty()).then(|| Operation::parse(&mut rest, self.encoding).ok())
        })
    }

    /// The operations in order: "(rbp-8 deref)".
    pub(super) fn describe(&self, arch: Arch) -> String {
        let mut words = Vec::new();
        let mut rest = self.bytes();
        while let Some(&opcode) = rest.first() {
            words.push(match Operation::parse(&mut rest, self.encoding) {
                Ok(Operation::RegisterOffset { register, offset, .. }) => {
                    format!("{}{offset:+}", name(Register(register.0), arch))
                }
                Ok(Operation::UnsignedConstant { value }) => format!("{value}"),
                Ok(Operation::SignedConstant { value }) => format!("{value}"),
                Ok(Operation::PlusConstant { value }) => format!("{value} plus"),
                _ => DwOp(opcode).static_string().unwrap_or("?").replace("DW_OP_", ""),
            });
        }
        format!("({})", words.join(" "))
    }

    fn bytes(&self) -> Bytes<'_> {
        EndianSlice::new(&self.bytecode, LittleEndian)
    }
}
