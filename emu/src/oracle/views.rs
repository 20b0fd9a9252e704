//! The three views of one truth. They are patched as it changes, so most stops cost one write.

use unwind_core::{CodeAddress, Frame, Location, ScriptFrame, ScriptId, View};

use super::{
    logical::{self, LogicalStack},
    physical::{self, PhysicalStack},
};
use crate::code::{ANY_TIER, Site};

/// One frame of a true stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TrueFrame {
    /// What it stands for.
    pub location: Location,
    /// For machine code, its stack pointer: for a caller, the value just before the call.
    pub sp: Option<u64>,
    /// Whether an answer may leave it out.
    pub optional: bool,
    /// What else an answer may call it, while it moves to another tier.
    pub was: Option<ScriptFrame>,
    /// How many calls from the root the physical frame that it is, or that hosts it, runs.
    pub depth: usize,
}

/// The true stack in one view.
#[derive(Clone, Debug, Default)]
pub struct TrueStack {
    /// Outermost first.
    frames: Vec<TrueFrame>,
    /// Whether the last frame is the pc.
    has_pc: bool,
    optional: usize,
    in_window: bool,
    /// While frames move to another host, the stack with them where they were.
    former: Option<Box<TrueStack>>,
}

impl TrueFrame {
    /// Whether an answer may show this frame as `location`.
    #[inline]
    pub fn is(&self, location: &Location) -> bool {
        self.is_code_at(location)
            || self.location == *location
            || self.was.map(Location::Script) == Some(*location)
            || matches!((&self.location, location), (Location::Script(own), Location::Script(other))
                if own.tier == ANY_TIER && own.script == other.script)
    }

    #[inline]
    fn is_code_at(&self, location: &Location) -> bool {
        matches!((&self.location, location), (Location::Code(own), Location::Code(other))
            if own.address() == other.address())
    }

    fn code(address: CodeAddress, sp: u64, depth: usize) -> Self {
        Self { location: Location::Code(address), sp: Some(sp), optional: false, was: None, depth }
    }

    fn caller(callee: &physical::Frame, depth: usize) -> Self {
        let address = match callee.is_interrupted {
            true => CodeAddress::Interrupted(callee.return_address),
            false => CodeAddress::Return(callee.return_address),
        };
        Self {
            optional: callee.local || callee.is_assumed,
            ..Self::code(address, callee.caller_sp, depth)
        }
    }

    fn logical(frame: &logical::Frame<'_>) -> Self {
        let logical::Frame { location, was, host: depth, .. } = *frame;
        Self { location, sp: None, optional: frame.in_window(), was, depth }
    }
}

impl TrueStack {
    /// The frames, innermost first.
    #[inline]
    pub fn frames(
        &self,
    ) -> impl DoubleEndedIterator<Item = &TrueFrame> + ExactSizeIterator + Clone {
        self.frames.iter().rev()
    }

    /// The frame `index` places from the innermost.
    #[inline]
    pub fn get(&self, index: usize) -> Option<&TrueFrame> {
        self.frames().nth(index)
    }

    /// How many frames it has.
    #[inline]
    pub fn len(&self) -> usize {
        self.frames.len()
    }

    /// Whether it has none, as the script view has when no script is running.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.frames.is_empty()
    }

    /// Whether a script or label frame in it is being entered, left or moved.
    #[inline]
    pub fn in_window(&self) -> bool {
        self.in_window
    }

    /// Whether `answer` is its innermost frames, with none left out.
    #[inline]
    pub(crate) fn starts_with(&self, answer: &[Frame]) -> bool {
        let mut pairs = answer.iter().zip(self.frames());
        answer.len() <= self.len() && pairs.all(|(frame, truth)| truth.is(&frame.location))
    }

    /// Whether all its frames are code, and `answer` has each of them. This is the hottest loop.
    #[inline(always)]
    pub(crate) fn is_just_the_code(&self, answer: &[Frame]) -> bool {
        let (truth, last) = (&self.frames[..], answer.len().wrapping_sub(1));
        answer.len() == truth.len()
            && (0..truth.len()).all(|index| truth[last - index].is_code_at(&answer[index].location))
    }

    /// Whether more than one answer is exact.
    #[inline]
    pub(crate) fn has_optional(&self) -> bool {
        self.optional > 0
    }

    /// Another order of the same frames that is just as true.
    #[inline]
    pub(crate) fn former(&self) -> Option<&TrueStack> {
        self.former.as_deref()
    }

    #[inline]
    fn push(&mut self, frame: TrueFrame) {
        self.optional += usize::from(frame.optional);
        self.frames.push(frame);
    }

    fn push_logical(&mut self, frame: &logical::Frame<'_>) {
        self.in_window |= frame.in_window();
        self.push(TrueFrame::logical(frame));
    }

    #[inline]
    fn truncate(&mut self, length: usize) {
        if self.optional > 0 {
            self.optional -= self.frames.iter().skip(length).filter(|f| f.optional).count();
        }
        self.frames.truncate(length);
        (self.has_pc, self.in_window) = (false, false);
    }

    #[inline]
    fn set_pc(&mut self, pc: Option<TrueFrame>) {
        if let (true, Some(pc), Some(last)) = (self.has_pc, pc, self.frames.last_mut()) {
            (last.location, last.sp, last.depth) = (pc.location, pc.sp, pc.depth);
            return;
        }
        if self.has_pc {
            self.frames.pop();
        }
        self.has_pc = pc.is_some();
        self.frames.extend(pc);
    }

    /// Everything but the pc, with each logical frame just rootward of the frame that `host` names.
    fn merge(
        &mut self,
        physical: &[physical::Frame],
        logical: &[logical::Frame<'_>],
        host: impl Fn(&logical::Frame<'_>) -> usize,
    ) {
        self.truncate(0);
        let mut logical = logical.iter().peekable();
        for (depth, callee) in physical.iter().enumerate() {
            while let Some(frame) = logical.next_if(|frame| host(frame) <= depth) {
                self.push_logical(frame);
            }
            if callee.caller_is_native {
                self.push(TrueFrame::caller(callee, depth));
            }
        }
        logical.for_each(|frame| self.push_logical(frame));
    }
}

#[derive(Clone)]
pub(super) struct Views {
    physical: TrueStack,
    script: TrueStack,
    merged: TrueStack,
    keeps_logical: bool,
}

impl Views {
    /// The physical view is always kept, since faults refer to it.
    pub(super) fn new(wanted: &[View]) -> Self {
        let (physical, script, merged) = Default::default();
        let keeps_logical = wanted.iter().any(|&view| view != View::Physical);
        Self { physical, script, merged, keeps_logical }
    }

    #[inline]
    pub(super) fn get(&self, view: View) -> &TrueStack {
        match view {
            View::Physical => &self.physical,
            View::Script => &self.script,
            View::Merged => &self.merged,
        }
    }

    #[inline(always)]
    pub(super) fn update(
        &mut self,
        physical: &mut PhysicalStack,
        logical: &mut LogicalStack<'_>,
        site: &Site,
        sp: u64,
    ) {
        match self.physical.frames.last_mut() {
            Some(top) if self.physical.has_pc && !self.keeps_logical && !physical.has_changed() => {
                (top.location, top.sp) =
                    (Location::Code(CodeAddress::Interrupted(site.pc)), Some(sp));
            }
            _ => self.patch(physical, logical, site, sp),
        }
    }

    #[inline(never)]
    fn patch(
        &mut self,
        physical: &mut PhysicalStack,
        logical: &mut LogicalStack<'_>,
        site: &Site,
        sp: u64,
    ) {
        let unchanged = physical.take_unchanged();
        let frames = physical.frames();
        if let Some(unchanged) = unchanged {
            self.physical.truncate(unchanged);
            for (depth, callee) in frames.iter().enumerate().skip(unchanged) {
                self.physical.push(TrueFrame::caller(callee, depth));
            }
        }
        let pc = TrueFrame::code(CodeAddress::Interrupted(site.pc), sp, frames.len());
        self.physical.set_pc(Some(pc));
        if self.keeps_logical {
            if logical.take_changed() || unchanged.is_some() {
                self.rebuild(frames, logical.frames());
            }
            let pc = site.native.then_some(pc);
            self.merged.set_pc(pc);
            if let Some(former) = &mut self.merged.former {
                former.set_pc(pc);
            }
        }
    }

    /// For a thread whose calls are not followed.
    pub(super) fn set_pc_alone(&mut self, pc: u64, sp: u64) {
        self.physical.set_pc(Some(TrueFrame::code(CodeAddress::Interrupted(pc), sp, 0)));
    }

    /// Its scripts, outermost first, and whether each is optional.
    pub(super) fn set_scripts(&mut self, scripts: impl Iterator<Item = (ScriptId, bool)>) {
        self.script.truncate(0);
        for (script, optional) in scripts {
            let location =
                Location::Script(ScriptFrame { script, tier: ANY_TIER, inline_depth: 0 });
            self.script.in_window |= optional;
            self.script.push(TrueFrame { location, sp: None, optional, was: None, depth: 0 });
        }
    }

    fn rebuild(&mut self, physical: &[physical::Frame], logical: &[logical::Frame<'_>]) {
        self.script.truncate(0);
        for frame in logical.iter().filter(|frame| frame.script().is_some()) {
            self.script.push_logical(frame);
        }
        self.merged.merge(physical, logical, |frame| frame.host);
        if logical.iter().any(|frame| frame.former_host.is_some()) {
            let former = self.merged.former.get_or_insert_default();
            former.merge(physical, logical, |frame| frame.former_host.unwrap_or(frame.host));
        } else {
            self.merged.former = None;
        }
    }
}
