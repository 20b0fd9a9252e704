//! What each mark does to the two stacks.

use unwind_core::{LabelId, ScriptId};

use super::{Context, Scene, Violation, error::Error, physical::Frame, transfer::return_slot};
use crate::{
    code::Site,
    model::program::{Mark, Operand},
    tracee::Tracee,
};

impl Site {
    /// Whether the program says that an exception lands here.
    pub(super) fn has_landing_mark(&self) -> bool {
        self.marks.iter().any(|mark| matches!(mark, Mark::UnwindTo { .. }))
    }
}

impl Context<'_> {
    pub(super) fn apply(
        &mut self,
        mark: Mark,
        scene: Scene<'_, impl Tracee>,
    ) -> Result<(), Violation> {
        self.try_apply(mark, scene).map_err(|error| Violation::new(scene.now.site, error))
    }

    fn try_apply(&mut self, mark: Mark, scene: Scene<'_, impl Tracee>) -> Result<(), Error> {
        match mark {
            Mark::PushScript { script, tier, inlined } => {
                self.make_top_firm();
                let script = ScriptId(value(script, scene)?);
                self.logical.push_script(script, tier, inlined, self.depth())?;
            }
            Mark::PushLabel { label } => {
                self.logical.push_label(LabelId(value(label, scene)?), self.depth())?;
            }
            Mark::Settle => self.logical.settle(),
            Mark::Leave => self.logical.leave()?,
            Mark::Pop => self.logical.pop()?,
            Mark::PopAfterJump => {}
            Mark::ChangeTier { tier, frames } => self.logical.change_tier(tier, frames)?,
            Mark::PushFrame { return_address, below, scripts } => {
                if self.transit.is_some() {
                    self.land_at_sp(scene)?;
                }
                let caller_sp = self.top()?.caller_sp.saturating_sub(below.into());
                self.physical.push(Frame::new(0, caller_sp), scene.tracee);
                self.set_return_address(return_address, scene)?;
                self.logical.rehost_innermost(scripts, self.depth())?;
            }
            Mark::SetReturnAddress(address) => self.set_return_address(address, scene)?,
            Mark::PopsArguments(bytes) => self.top()?.pops = bytes.into(),
            Mark::MoveFrame(bytes) => {
                let top = self.top()?;
                top.caller_sp = top.caller_sp.saturating_add_signed(bytes.into());
                top.moved = top.moved.saturating_add(bytes);
            }
            Mark::UnwindTo { keep } => {
                self.land_at_sp(scene)?;
                self.logical.trim(self.depth(), keep)?;
            }
        }
        Ok(())
    }

    /// Lands in the frame that owns the stack at sp.
    fn land_at_sp(&mut self, scene: Scene<'_, impl Tracee>) -> Result<(), Error> {
        // With the return address in a register, a frame can be live and hold no stack at all.
        let is_bare = return_slot(scene) == 0 && self.transit.is_none();
        self.land(self.depth_at(scene.now.sp.saturating_sub(is_bare.into())))
    }

    fn top(&mut self) -> Result<&mut Frame, Error> {
        self.physical
            .top_mut()
            .ok_or_else(|| Error::BadMark("needs a frame, and there is none".into()))
    }

    fn set_return_address(
        &mut self,
        address: Operand,
        scene: Scene<'_, impl Tracee>,
    ) -> Result<(), Error> {
        let (address, symbols) = (value(address, scene)?, &scene.code.symbols);
        let caller = symbols.find(address.wrapping_sub(1));
        let top = self.top()?;
        (top.return_address, top.caller, top.local) = (address, caller, false);
        top.caller_is_native = caller.is_some_and(|caller| symbols.function(caller).native);
        Ok(())
    }
}

fn value(operand: Operand, scene: Scene<'_, impl Tracee>) -> Result<u64, Error> {
    match operand {
        Operand::Constant(value) => Ok(value),
        Operand::Register(register) => scene.tracee.get(register).ok_or_else(|| {
            Error::BadMark(format!("reads DWARF register {}, which does not exist", register.0))
        }),
    }
}
