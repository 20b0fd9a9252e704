//! Where a kind's slots lie on one architecture.

use unwind_core::{Arch, KindId, Register, jit::Link};

use super::{Builder, Engine, EnteredBy, Frame, Operand, Role, Slot};
use crate::{Error, yaml::Located};

/// The most words in a frame's slots, which keeps every offset within one instruction's reach.
const MAX_WORDS: usize = 256;

/// A kind's slots, one for each word, and what follows from them.
///
/// Offsets count from the canonical frame address (CFA): the caller's stack pointer at the call.
///
/// ```text
///            arguments       the caller pushes these
/// CFA + 0    descriptor
/// CFA - 8    return-address  the call or the callee pushes these
/// CFA - 16   saved-fp
///            locals
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Shape {
    /// The words below the arguments, from high address to low.
    pub words: Vec<Slot>,
    /// Whether its arguments lie above those words, and not in registers.
    pub takes_arguments: bool,
    /// How many of the words the caller pushes.
    pub by_caller: usize,
    /// The word that the frame pointer points at.
    pub frame_pointer: Option<usize>,
    /// The word whose address is the frame's.
    pub address: usize,
    /// The register that `saved-fp` saves.
    pub frame_register: Register,
    /// The register that its code pushes through.
    pub stack_register: Register,
    /// Whether its stack pointer must stay 16-byte aligned, so that words are pushed in pairs.
    pub(crate) in_pairs: bool,
    /// The remainder of its CFA divided by 16.
    pub(crate) phase: i32,
    pub(crate) link: Link,
    /// The register in which it is told its caller's sp, and the word in which it keeps that.
    pub(crate) keeps_sp: Option<(Register, usize)>,
    arch: Arch,
}

impl Engine {
    /// Lays out one of this engine's kinds, or says why it cannot be built.
    pub fn shape(&self, kind: KindId, arch: Arch) -> Result<Shape, Error> {
        let frame = self.frame(kind);
        let fail =
            |problem: &str| Error::at(&frame.origin, format!("`{}` {problem}", self.name(kind)));
        let as_cpp = frame.role.is_called_as_cpp();
        let (jit_frame, jit_stack) = self.jit_registers(arch)?;
        let frame_register = if as_cpp { arch.frame_pointer() } else { jit_frame };
        let real = as_cpp || frame.real_stack_pointer;
        let stack_register = if real { arch.stack_pointer() } else { jit_stack };
        let in_pairs = arch == Arch::Aarch64 && stack_register == arch.stack_pointer();

        let takes_arguments = frame.slots.first().is_some_and(|slot| **slot == Slot::Arguments);
        let mut words =
            self.words(&frame.slots[usize::from(takes_arguments)..], arch, frame_register)?;
        let is_adapter = frame.role == Role::Adapter;
        if (arch == Arch::X86_64 || is_adapter) && words.is_empty() {
            words.push(Slot::ReturnAddress);
        }
        let return_address = words.iter().position(|word| *word == Slot::ReturnAddress);
        if return_address.is_none() && (frame.role != Role::Native || !words.is_empty()) {
            return Err(fail("has no `return-address` slot: only a native leaf with no slots may"));
        }
        let by_callee = as_cpp || frame.header_by == Builder::Callee;
        if by_callee && (takes_arguments || frame.pops_arguments) {
            return Err(fail("builds its own header, so it cannot have or pop `arguments`"));
        }
        if by_callee && frame.role == Role::Script && return_address != Some(0) {
            return Err(fail("runs scripts, so its caller must build its header"));
        }
        let by_caller = if by_callee { 0 } else { return_address.unwrap_or(0) };
        if in_pairs && !is_adapter && (words.len() - by_caller) % 2 == 1 {
            words.push(Slot::Reserved(1));
        }

        let find = |slot: &Located<Slot>| {
            words.iter().position(|word| word.to_string() == slot.to_string()).ok_or_else(|| {
                Error::at(&slot.origin, format!("`{}` has no slot `{slot}`", self.name(kind)))
            })
        };
        let frame_pointer = frame.frame_pointer.as_ref().map(find).transpose()?;
        let address = frame.address.as_ref().map(find).transpose()?;
        let address = address.or(frame_pointer).or(return_address).unwrap_or(0);
        let sized = self.descriptor.size.is_some() && words.contains(&Slot::Descriptor);
        let link = frame.link.unwrap_or(if sized { Link::Descriptor } else { Link::SavedFp });

        let holds_sp = |word: &Slot| matches!(word, Slot::Holds(_, value) if self.operand(value, None) == Ok(Operand::CallerSp));
        let keeps_sp = self.caller_sp_register(arch)?.zip(words.iter().position(holds_sp));

        let mut shape = Shape {
            words,
            takes_arguments,
            by_caller,
            frame_pointer,
            address,
            frame_register,
            stack_register,
            in_pairs,
            phase: 0,
            link,
            keeps_sp: keeps_sp.filter(|_| !as_cpp && !is_adapter),
            arch,
        };
        if !(real || in_pairs || frame.is_sized()) {
            shape.phase = (-shape.offset(address)).rem_euclid(16);
        }
        shape.problem(frame).map_or(Ok(shape), |problem| Err(fail(problem)))
    }

    /// The frame pointer and the stack pointer of JIT code.
    pub(crate) fn jit_registers(&self, arch: Arch) -> Result<(Register, Register), Error> {
        let role = |name: &Option<_>, default| {
            name.as_ref().map_or(Ok(default), |n| spare_register(n, arch))
        };
        let frame = role(&self.registers.frame, arch.frame_pointer())?;
        let stack = role(&self.registers.stack, arch.stack_pointer())?;
        match &self.registers.stack {
            Some(name) if arch == Arch::X86_64 => {
                Err(Error::at(&name.origin, "only aarch64 can have a second stack pointer"))
            }
            Some(name) if [frame, arch.frame_pointer()].contains(&stack) => {
                Err(Error::at(&name.origin, format!("`{name}` is already a frame pointer")))
            }
            _ => Ok((frame, stack)),
        }
    }

    pub(crate) fn caller_sp_register(&self, arch: Arch) -> Result<Option<Register>, Error> {
        let Some(name) = &self.registers.caller_sp else { return Ok(None) };
        let (register, (frame, stack)) = (spare_register(name, arch)?, self.jit_registers(arch)?);
        if [frame, stack, arch.frame_pointer()].contains(&register) {
            return Err(Error::at(
                &name.origin,
                format!("`{name}` is already a frame or stack pointer"),
            ));
        }
        Ok(Some(register))
    }

    fn words(&self, slots: &[Located<Slot>], arch: Arch, fp: Register) -> Result<Vec<Slot>, Error> {
        let mut words = Vec::new();
        for slot in slots {
            let fail = |problem| Err(Error::at(&slot.origin, format!("`{slot}` {problem}")));
            let (word, count) = match &slot.value {
                Slot::Arguments => return fail("must be the first slot"),
                Slot::Reserved(count) => (Slot::Reserved(1), usize::from(*count)),
                Slot::Activation => (Slot::Activation, self.state.activation.len().max(1)),
                Slot::Register(name) if arch.register(name).is_none() => {
                    let known = Slot::WORDS.map(|(word, _)| word);
                    let unknown = Error::unknown(&slot.origin, "slot or register", name, known);
                    let hint = format!(
                        "any other name needs a value, as in `{name}: caller-sp`, and registers here are those of {arch}"
                    );
                    return Err(Error::at(&slot.origin, format!("{} ({hint})", unknown.message())));
                }
                Slot::Register(name) => {
                    let name = Located { value: name.clone(), origin: slot.origin.clone() };
                    let is_fp = spare_register(&name, arch)? == fp;
                    (if is_fp { Slot::SavedFp } else { slot.value.clone() }, 1)
                }
                other => (other.clone(), 1),
            };
            let is_namesake = |other: &Slot| {
                [other, &word].iter().any(|it| matches!(it, Slot::Holds(..)))
                    && other.to_string() == word.to_string()
            };
            if !matches!(word, Slot::Reserved(_) | Slot::Constant(..)) && words.contains(&word)
                || words.iter().any(is_namesake)
            {
                return fail("is in the frame twice");
            }
            words.extend(vec![word; count]);
            if words.len() > MAX_WORDS {
                return fail("makes the frame's slots longer than 256 words");
            }
        }
        Ok(words)
    }
}

/// A register that an engine may give a role: one that some system's callees preserve, since
/// generated code uses the others.
pub(crate) fn spare_register(name: &Located<String>, arch: Arch) -> Result<Register, Error> {
    let spare = arch.callee_saved(unwind_core::Os::Windows);
    arch.register(name).filter(|register| spare.contains(register)).ok_or_else(|| {
        Error::unknown(
            &name.origin,
            "callee-saved register",
            name,
            spare.iter().map(|r| r.name(arch)),
        )
    })
}

impl Shape {
    /// The offset of a word from the CFA.
    pub fn offset(&self, word: usize) -> i32 {
        8 * (self.by_caller as i32 - 1 - word as i32)
    }

    /// The offset from the CFA of a slot's lowest word.
    pub fn offset_of(&self, slot: &Slot) -> Option<i32> {
        self.words.iter().rposition(|word| word == slot).map(|word| self.offset(word))
    }

    /// The offset of a slot from the frame's address.
    pub(crate) fn relative_to_address(&self, slot: &Slot) -> Option<i32> {
        Some(self.offset_of(slot)? - self.offset(self.address))
    }

    /// The bytes from the frame's address up to `this` or the arguments.
    pub(crate) fn header_size(&self) -> i32 {
        let header = self.words.iter().take(self.address + 1).filter(|word| **word != Slot::This);
        8 * header.count() as i32
    }

    /// Whether its caller pushes anything for it.
    pub(crate) fn takes_stack(&self) -> bool {
        self.takes_arguments || self.by_caller > 0
    }

    /// The register in which it is told its caller's sp, if it keeps that.
    pub(crate) fn sp_carrier(&self) -> Option<Register> {
        self.keeps_sp.map(|(register, _)| register)
    }

    /// The word of the slot with this name.
    pub(crate) fn named(&self, name: &str) -> Option<usize> {
        self.words.iter().position(|word| {
            !matches!(word, Slot::Reserved(_) | Slot::Activation) && word.to_string() == name
        })
    }

    /// Whether its prologue works out the values of some slots, once the frame has its full size.
    pub(crate) fn computes_slots(&self) -> bool {
        self.words.iter().any(|word| matches!(word, Slot::Holds(..)))
    }

    /// The register that a word saves.
    pub(crate) fn saves(&self, word: &Slot) -> Option<Register> {
        match word {
            Slot::SavedFp => Some(self.frame_register),
            Slot::Register(name) => self.arch.register(name),
            Slot::ReturnAddress => self.arch.link_register(),
            _ => None,
        }
    }

    fn problem(&self, frame: &Frame) -> Option<&'static str> {
        let (by_caller, by_callee) = self.words.split_at(self.by_caller);
        let passed = [Slot::This, Slot::ArgumentCount];
        let is_glue = matches!(frame.role, Role::Glue | Role::Rectifier);
        if by_caller.iter().any(|word| self.saves(word).is_some() || *word == Slot::Activation) {
            Some(
                "has a saved register or an activation above its return address: it needs `header-by: callee`",
            )
        } else if self.frame_pointer.is_some() && !self.words.contains(&Slot::SavedFp) {
            Some("sets its frame pointer, so it needs a `saved-fp` slot")
        } else if self.frame_pointer.unwrap_or(self.address).min(self.address) < self.by_caller {
            Some("cannot have its address or frame pointer in a slot that its caller pushes")
        } else if frame.role.runs_functions() && by_callee.contains(&Slot::Descriptor) {
            Some("has many callers, so its `descriptor` must be above its return address")
        } else if frame.is_shared() && by_callee.iter().any(|word| passed.contains(word)) {
            Some("runs many scripts, so its caller must push the slots that describe the call")
        } else if frame.shared && !self.words.contains(&Slot::CalleeToken) {
            Some("is shared, so it needs a `callee-token` slot")
        } else if frame.shared && frame.inlines {
            Some("runs from bytecode, so it cannot inline")
        } else if frame.role != Role::Script
            && (frame.shared && !is_glue || frame.inlines || frame.tracked)
        {
            Some("needs `role: script` to be shared, tracked or to inline")
        } else if frame.role != Role::Script && (frame.tail_calls || frame.catches_in.is_some()) {
            Some("needs `role: script` to have `tail-calls` or `catches-in`")
        } else if frame.one_frame && frame.role != Role::Interpreter {
            Some("needs `role: interpreter` to have `one-frame`")
        } else if frame.role == Role::Adapter
            && (by_callee.len() > 1 || by_callee[0] != Slot::ReturnAddress)
        {
            Some(
                "is an adapter, so its slots are only what its caller pushes, down to the return address",
            )
        } else if frame.role == Role::Adapter
            && (frame.pops_arguments
                || frame.entered_by == EnteredBy::Jump
                || !frame.clobbers.is_empty()
                || self.computes_slots()
                || frame.hooks().any(|hook| !hook.is_empty()))
        {
            Some(
                "is an adapter, which has no frame: it cannot have hooks, slots that it stores, `clobbers`, `pops-arguments` or `entered-by`",
            )
        } else if self.keeps_sp.is_some()
            && (frame.pops_arguments || frame.tracked || frame.entered_by == EnteredBy::Jump)
        {
            Some(
                "returns with the sp that it has kept, so it cannot be `tracked`, pop arguments or be entered by a jump",
            )
        } else {
            None
        }
    }
}
