//! What a hook can refer to where it runs.

use unwind_core::{KindId, Register};

use crate::{
    codegen::{
        masm::{Address, Masm},
        plan::Plan,
    },
    engine::{Role, Slot},
};

#[derive(Clone, Default)]
pub(super) struct Scene {
    pub frame: Option<Address>,
    /// The kind of that frame, if it is the one that the code runs in.
    pub kind: Option<KindId>,
    /// The activation, where it is not the published one.
    pub activation: Option<Address>,
    pub return_address: Option<Register>,
    /// The label of the running script's record, or of the text that is being pushed.
    pub script: Option<String>,
    pub label: Option<String>,
    /// The label of the frame's code, while its slots are filled.
    pub code: Option<String>,
    /// Whether the hook runs only while the profiler is on.
    pub toggled: bool,
    /// The top word of the frame, which stands for it on the label stack.
    pub stack_address: Option<Address>,
}

impl Scene {
    /// In the code of a frame of `kind`.
    pub fn of(plan: &Plan<'_>, asm: &Masm, kind: KindId) -> Self {
        let shape = plan.shape(kind);
        Self {
            frame: Some(asm.at(shape.offset(shape.address))),
            kind: Some(kind),
            activation: shape.offset_of(&Slot::Activation).map(|offset| asm.at(offset)),
            toggled: plan.frame(kind).role == Role::Script,
            stack_address: Some(asm.at(-8)),
            ..Self::default()
        }
    }

    /// In code that has found another frame, whose address is in `register`.
    pub fn at(register: Register) -> Self {
        Self { frame: Some(Address::new(register, 0)), ..Self::default() }
    }
}
