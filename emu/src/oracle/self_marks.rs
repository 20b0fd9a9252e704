//! The true stack of scripts on a real engine, from the stores by which they mark themselves.
//!
//! ```text
//! the word   region << 16 | mark << 8 | script
//!
//! caller     calling f                                back f
//! f                     entered f   ..   leaving f
//! f's frame  optional   exact            optional     gone
//! ```
//!
//! It reads that word and nothing else of the engine's, and follows no call or return.

use std::rc::Rc;

use unwind_core::ScriptId;

use super::{Context, Error, Scene, Violation};
use crate::{model::report::Doubt, tracee::Tracee};

const CALLING: u8 = 1;
const ENTERED: u8 = 2;
const LEAVING: u8 = 3;
const BACK: u8 = 4;
/// The script is inside a `try`, or no longer is.
const GUARDED: u8 = 5;
const UNGUARDED: u8 = 6;
const THROWING: u8 = 7;
const CAUGHT: u8 = 8;
/// Only the region changes.
const NOTE: u8 = 9;
/// A function of the engine's own, which stores no marks, is optional until it is `back`.
const THROUGH: u8 = 10;
/// No stop is judged from the one to the other.
const PAUSED: u8 = 11;
const UNPAUSED: u8 = 12;

/// Each mark's name, and that of the region after it unless the word names another.
const MARKS: [(&str, &str); 12] = [
    ("calling", "calling"),
    ("entered", "running"),
    ("leaving", "leaving"),
    ("back", "running"),
    ("guarded", "running"),
    ("unguarded", "running"),
    ("throwing", "throwing"),
    ("caught", "running"),
    ("note", "running"),
    ("through", "calling"),
    ("paused", "running"),
    ("unpaused", "running"),
];
const MAX_FRAMES: usize = 30_000;

#[derive(Clone, Copy, PartialEq)]
enum State {
    Arriving,
    Running,
    Leaving,
    /// It is the engine's own, and may be there or not.
    Between,
    /// An exception will pass it.
    Abandoned,
}

struct Frame {
    script: u8,
    state: State,
    is_guarded: bool,
}

pub(crate) struct SelfMarks {
    /// The address of the word, and what it last held.
    pub(crate) word: u64,
    value: u32,
    /// By number. An empty name is that of a function that no answer shows. With no list, a number
    /// is a letter, and a script is known from its first mark on.
    names: Vec<String>,
    has_list: bool,
    regions: Vec<Rc<str>>,
    /// Outermost first.
    frames: Vec<Frame>,
    /// Whether a script with a name has been entered.
    has_entered: bool,
}

impl SelfMarks {
    pub(crate) fn new(
        word: u64,
        names: Option<Vec<String>>,
        regions: Vec<String>,
        tracee: &dyn Tracee,
    ) -> Self {
        let has_list = names.is_some();
        let names = names.unwrap_or_else(|| vec![String::new(); 256]);
        let regions = regions.into_iter().map(Rc::from).collect();
        let marks = Self {
            word,
            value: 0,
            names,
            has_list,
            regions,
            frames: Vec::new(),
            has_entered: false,
        };
        Self { value: marks.read(tracee), ..marks }
    }

    fn read(&self, tracee: &dyn Tracee) -> u32 {
        let mut bytes = [0; 4];
        tracee.read_some(self.word, &mut bytes);
        u32::from_le_bytes(bytes)
    }

    /// The script with this name, if it marks itself.
    pub(crate) fn script(&self, name: &[u8]) -> Option<(ScriptId, &str)> {
        let index = self.names.iter().position(|own| own.as_bytes() == name && !own.is_empty())?;
        Some((ScriptId(index as u64), &self.names[index]))
    }

    /// Every script that is known by now.
    pub(crate) fn scripts(&self) -> impl Iterator<Item = (ScriptId, &str)> {
        let all = (0..).map(ScriptId).zip(self.names.iter().map(String::as_str));
        all.filter(|(_, name)| !name.is_empty())
    }

    pub(crate) fn regions(&self) -> impl Iterator<Item = &str> {
        self.regions.iter().map(|region| &**region).chain(MARKS.map(|mark| mark.1))
    }

    /// Checks that some script has run, and that none still is.
    pub(crate) fn finish(&self) -> Result<(), Error> {
        if !self.has_entered {
            return Err(Error::SelfMark(
                "ends the marks, and no script has stored `entered`".into(),
            ));
        }
        self.frames.last().map_or(Ok(()), |top| {
            Err(Error::SelfMark(format!(
                "ends the marks while {} is running",
                self.name(top.script)
            )))
        })
    }

    fn name(&self, script: u8) -> String {
        let name = self.names.get(usize::from(script)).filter(|name| !name.is_empty());
        name.map_or(format!("script {script}"), |name| format!("`{name}`"))
    }

    /// Gives the region that the thread is in from now on.
    fn apply(&mut self, value: u32) -> Result<Rc<str>, String> {
        let ([script, mark, ..], region) = (value.to_le_bytes(), (value >> 16) as usize);
        let (verb, usual) = *MARKS
            .get(usize::from(mark).wrapping_sub(1))
            .ok_or_else(|| format!("follows a store of {value:#x}, which is no mark"))?;
        let name = self.names.get_mut(usize::from(script));
        let name =
            name.ok_or_else(|| format!("follows a mark for script {script}, which has no name"))?;
        if !self.has_list && name.is_empty() {
            name.push(script.into());
        }
        self.has_entered |= mark == ENTERED && !name.is_empty();
        if mark == CAUGHT {
            while self.frames.pop_if(|top| top.state == State::Abandoned).is_some() {}
        }
        let (is_empty, is_full) = (self.frames.is_empty(), self.frames.len() == MAX_FRAMES);
        let top = self.frames.last_mut();
        let state = top.as_ref().map_or(State::Running, |top| top.state);
        match (mark, state, top.filter(|top| top.script == script)) {
            (CALLING | THROUGH, State::Running | State::Between, _) if !is_full => {
                let state = if mark == CALLING { State::Arriving } else { State::Between };
                self.frames.push(Frame { script, state, is_guarded: false });
            }
            (ENTERED, State::Arriving, Some(top)) => top.state = State::Running,
            (LEAVING, State::Running, Some(top)) => top.state = State::Leaving,
            (BACK, State::Leaving | State::Between, Some(_)) => drop(self.frames.pop()),
            (GUARDED | UNGUARDED, State::Running, Some(top)) => top.is_guarded = mark == GUARDED,
            (THROWING, State::Running, Some(_)) => {
                let passed = self.frames.iter_mut().rev().take_while(|frame| !frame.is_guarded);
                passed.for_each(|frame| frame.state = State::Abandoned);
            }
            (CAUGHT | NOTE | PAUSED | UNPAUSED, State::Running, Some(_)) => {}
            (CAUGHT, ..) if is_empty => {}
            _ => {
                return Err(format!(
                    "follows `{verb}` for {}, {}",
                    self.name(script),
                    self.situation()
                ));
            }
        }
        match region.checked_sub(1) {
            None => Ok(usual.into()),
            Some(index) => self
                .regions
                .get(index)
                .cloned()
                .ok_or_else(|| format!("follows a mark for region {region}, which has no name")),
        }
    }

    /// The latest mark, which names a script and what it is doing.
    pub(crate) fn latest(&self) -> u32 {
        self.value
    }

    fn situation(&self) -> String {
        let Some(top) = self.frames.last() else { return "and no script has been called".into() };
        let state = match top.state {
            _ if self.frames.len() == MAX_FRAMES => "is too deep",
            State::Arriving => "is being called",
            State::Running => "is running",
            State::Leaving => "is leaving",
            State::Between => "is being called through",
            State::Abandoned => "is being passed by an exception",
        };
        format!("while {} {state}", self.name(top.script))
    }
}

impl Context<'_> {
    /// In place of [`Context::step`]. Says whether a mark has been stored.
    pub(crate) fn read_marks(
        &mut self,
        marks: &mut SelfMarks,
        scene: Scene<'_, impl Tracee>,
    ) -> Result<bool, Violation> {
        self.previous = Some(scene.now);
        self.views.set_pc_alone(scene.code.sites[scene.now.site].pc, scene.now.sp);
        let value = marks.read(scene.tracee);
        if std::mem::replace(&mut marks.value, value) == value {
            return Ok(false);
        }
        let region = marks.apply(value);
        self.region =
            Some(region.map_err(|why| Violation::new(scene.now.site, Error::SelfMark(why)))?);
        match (value >> 8) as u8 {
            PAUSED => self.doubt = (u64::MAX, Doubt::Paused),
            UNPAUSED => self.doubt.0 = 0,
            _ => {}
        }
        let shown =
            marks.frames.iter().filter(|it| !marks.names[usize::from(it.script)].is_empty());
        self.views
            .set_scripts(shown.map(|it| (ScriptId(it.script.into()), it.state != State::Running)));
        Ok(true)
    }

    /// What the latest of those marks says that the thread is doing.
    pub(crate) fn region(&self) -> Option<&Rc<str>> {
        self.region.as_ref()
    }
}
