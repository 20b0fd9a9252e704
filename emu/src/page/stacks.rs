//! A true stack beside an answer, with the place where they part.

use std::{borrow::Cow, ops::Range};

use super::{
    Line, Page, Table, Tone,
    elide::{Shown, ends},
    figures::counted,
};
use crate::model::{
    Finding, Verdict,
    report::{FrameName, NamedFrame},
};

/// Two stacks, innermost frame first.
pub(crate) struct Stacks<'a> {
    truth: Cow<'a, [NamedFrame]>,
    answer: Cow<'a, [NamedFrame]>,
    /// How many frames were cut from the end of the answer.
    omitted: usize,
    /// The frames of each that lie between the ends that they share.
    true_part: Range<usize>,
    answered_part: Range<usize>,
}

/// Whether to draw a true frame and an answered one as the same.
type Likeness = fn(&NamedFrame, &NamedFrame) -> bool;

impl<'a> Stacks<'a> {
    pub(crate) fn of(finding: &'a Finding) -> Self {
        // A finding does not say which tiers a window allows. If any would do and the answer then
        // invents no frame, it is the tier that is false.
        let [truth, answer] = finding.stacks();
        let mut rest = truth.iter();
        let invents_none = answer.iter().all(|frame| rest.any(|own| alike(own, frame)));
        let is_tier =
            invents_none && finding.verdict == Verdict::Wrong && finding.register.is_none();
        let alike: Likeness =
            if is_tier { |truth, answer| truth.name == answer.name } else { alike };
        let omitted = finding.actual_omitted;
        let (true_start, answered_start) = shared(truth.iter(), answer.iter(), alike);
        let rests = (truth[true_start..].iter().rev(), answer[answered_start..].iter().rev());
        let (true_tail, answered_tail) =
            if omitted == 0 { shared(rests.0, rests.1, alike) } else { (0, 0) };
        let true_part = true_start..truth.len() - true_tail;
        let answered_part = answered_start..answer.len() - answered_tail;
        Self { truth, answer, omitted, true_part, answered_part }
    }

    /// Two columns, in which shared frames are level and `>` marks the first difference. `context`
    /// is how many shared frames to show on each side of it.
    pub(crate) fn side_by_side(&self, unwinder: &str, context: usize) -> Page {
        let mut table = Table::new();
        table.row(["", "true stack", unwinder].map(|heading| Tone::Dim.of(heading)));
        let mut add = |rows: &[Row<'_>], (head, tail), tone| {
            for (index, shown) in ends(rows, head, tail).into_iter().enumerate() {
                let marker = if tone == Tone::Bad && index == 0 { ">" } else { " " };
                table.row(match shown {
                    Shown::Item(row) => row.cells(Tone::Bad.of(marker), tone),
                    Shown::Omitted(count) => {
                        vec!["".into(), Tone::Dim.of(format!("({})", counted(count, "more frame")))]
                    }
                });
            }
        };
        let (truth, answer) = (&self.true_part, &self.answered_part);
        let before = level(&self.truth[..truth.start], &self.answer[..answer.start]);
        add(&before, (1, context), Tone::Plain);
        let differing = (0..truth.len().max(answer.len())).map(|index| Row {
            truth: self.truth[truth.clone()].get(index),
            answer: self.answer[answer.clone()].get(index),
        });
        add(&differing.collect::<Vec<_>>(), (context.saturating_mul(2), 1), Tone::Bad);
        add(
            &level(&self.truth[truth.end..], &self.answer[answer.end..]),
            (context, 0),
            Tone::Plain,
        );
        if self.omitted > 0 {
            table.row(["".into(), "".into(), format!("({})", counted(self.omitted, "more frame"))]);
        }
        table.into_page()
    }

    /// Each stack on one line, with brackets round what differs: `inner < [stub] < outer < ..`.
    /// There are no offsets, so that a change to a caller leaves its callees' lines alone.
    pub(crate) fn outlines(&self) -> [String; 2] {
        let [truth, answer] = self.differences();
        [
            outline(&self.truth, &self.true_part, format!("[{truth}]")),
            outline(&self.answer, &self.answered_part, format!("[{answer}]")),
        ]
    }

    /// Both on one line, as `git diff --word-diff` would: `inner < [-true-]{+answered+} < outer`.
    pub(crate) fn word_diff(&self) -> String {
        let [truth, answer] = self.differences();
        let lost = if truth.is_empty() { truth } else { format!("[-{truth}-]") };
        let gained = if answer.is_empty() { answer } else { format!("{{+{answer}+}}") };
        outline(&self.truth, &self.true_part, lost + &gained)
    }

    fn differences(&self) -> [String; 2] {
        let mut answer = names(&self.answer[self.answered_part.clone()], 3, 1);
        answer.extend((self.omitted > 0).then(|| "..".into()));
        [names(&self.truth[self.true_part.clone()], 3, 1).join(" < "), answer.join(" < ")]
    }
}

struct Row<'a> {
    truth: Option<&'a NamedFrame>,
    answer: Option<&'a NamedFrame>,
}

impl Row<'_> {
    fn cells(&self, marker: Line, tone: Tone) -> Vec<Line> {
        let name = |frame: Option<&NamedFrame>| match frame {
            Some(frame) if frame.optional => tone.of(frame).then(Tone::Dim, " (optional)"),
            Some(frame) => tone.of(frame),
            None => Tone::Dim.of("-"),
        };
        let method = self.answer.and_then(|frame| serde_json::to_value(frame.method?).ok());
        let method = method.as_ref().and_then(|name| name.as_str()).filter(|m| *m != "unspecified");
        let method = method.map(|name| Tone::Dim.of(format!("by {name}")));
        vec![marker, name(self.truth), name(self.answer), method.unwrap_or_default()]
    }
}

/// A script in a window may be in either tier.
fn alike(truth: &NamedFrame, answer: &NamedFrame) -> bool {
    let scripts = [truth, answer].iter().all(|f| matches!(f.name, FrameName::Script { .. }));
    truth.name == answer.name
        || truth.optional && scripts && truth.name.base() == answer.name.base()
}

/// How many frames of each stack go by before they differ. An optional frame that the answer leaves
/// out is no difference, but one that it has under a false name is.
fn shared<'a>(
    truth: impl Iterator<Item = &'a NamedFrame>,
    answer: impl Iterator<Item = &'a NamedFrame>,
    alike: Likeness,
) -> (usize, usize) {
    let (mut truth, mut answer) = (truth.peekable(), answer.peekable());
    let (mut true_frames, mut answered) = (0, 0);
    while let Some(frame) = truth.next() {
        let stands_in = |other: &&NamedFrame| other.name.base() == frame.name.base();
        if answer.next_if(|other| alike(frame, other)).is_some() {
            answered += 1;
        } else if !frame.optional
            || answer.peek().is_some_and(stands_in) && !truth.peek().is_some_and(stands_in)
        {
            break;
        }
        true_frames += 1;
    }
    (true_frames, answered)
}

/// Pairs the frames of two stretches that agree.
fn level<'a>(truth: &'a [NamedFrame], answer: &'a [NamedFrame]) -> Vec<Row<'a>> {
    let mut answer = answer.iter().peekable();
    let pair = |frame| Row { truth: Some(frame), answer: answer.next_if(|a| alike(frame, a)) };
    truth.iter().map(pair).collect()
}

fn names(frames: &[NamedFrame], head: usize, tail: usize) -> Vec<String> {
    let name = |shown: Shown<&NamedFrame>| match shown {
        Shown::Item(frame) => {
            let doubt = if frame.optional { "?" } else { "" };
            match &frame.name {
                FrameName::Code { function, .. } => format!("{function}{doubt}"),
                name => format!("{name}{doubt}"),
            }
        }
        Shown::Omitted(count) => format!("({count} more)"),
    };
    ends(frames, head, tail).into_iter().map(name).collect()
}

/// `frames` with `difference` in place of the `differing` ones, and one frame after it.
fn outline(frames: &[NamedFrame], differing: &Range<usize>, difference: String) -> String {
    let mut parts = names(&frames[..differing.start], 1, 2);
    parts.extend((!difference.is_empty()).then_some(difference));
    let rest = &frames[differing.end..];
    parts.extend(names(&rest[..rest.len().min(1)], 1, 0));
    parts.extend((rest.len() > 1).then(|| "..".into()));
    parts.join(" < ")
}
