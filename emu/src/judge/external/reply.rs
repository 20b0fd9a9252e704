//! The lines that come from the unwinder. A field that is not known is an error, so that a
//! misspelt one is not taken for an answer without it.

use std::collections::BTreeMap;

use serde::Deserialize;
use unwind_core::{
    Answer, Arch, CodeAddress, Frame, KindId, LabelId, Location, Method, ScriptFrame, ScriptId,
    View,
};

use super::{child::Failure, hex::Word};

#[derive(Debug, Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case", deny_unknown_fields)]
pub(super) enum Reply {
    Hello { version: u32, view: Option<View> },
    Ready {},
    Refuse { reason: String },
    Read { address: Word, size: u32 },
    Stack { id: u64, frames: Vec<ReplyFrame>, error: Option<String> },
    Decline { id: u64 },
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ReplyFrame {
    address: Option<Word>,
    script: Option<Word>,
    tier: Option<u16>,
    #[serde(default)]
    inline_depth: u8,
    label: Option<Word>,
    sp: Option<Word>,
    method: Option<Method>,
    #[serde(default)]
    registers: BTreeMap<String, Word>,
}

impl Reply {
    pub(super) fn parse(line: &[u8]) -> Result<Self, Failure> {
        serde_json::from_slice(line).map_err(|error| {
            let start: String = String::from_utf8_lossy(line).trim_end().chars().take(60).collect();
            Failure::Garbled(format!("{error}, in `{}`", start.replace(char::is_control, " ")))
        })
    }

    /// The failure of getting this reply where `due` was.
    pub(super) fn out_of_turn(&self, due: &str) -> Failure {
        let got = match self {
            Self::Hello { .. } => "`hello`",
            Self::Ready {} => "`ready`",
            Self::Refuse { .. } => "`refuse`",
            Self::Read { .. } => "`read`",
            Self::Stack { .. } | Self::Decline { .. } => "the answer to another sample",
        };
        Failure::Garbled(format!("expected {due}, got {got}"))
    }
}

/// Copies `frames` into the answer to a sample taken at `pc`.
pub(super) fn fill(
    answer: &mut Answer,
    frames: Vec<ReplyFrame>,
    arch: Arch,
    pc: u64,
) -> Result<(), Failure> {
    let mut interrupted = Some(pc);
    for reply in frames {
        let location = match (reply.address, reply.script, reply.tier, reply.label) {
            (Some(Word(address)), None, None, None) => {
                Location::Code(if interrupted.take() == Some(address) {
                    CodeAddress::Interrupted(address)
                } else {
                    CodeAddress::Return(address)
                })
            }
            (None, Some(Word(script)), Some(tier), None) => Location::Script(ScriptFrame {
                script: ScriptId(script),
                tier: KindId(tier),
                inline_depth: reply.inline_depth,
            }),
            (None, None, None, Some(Word(label))) => Location::Label(LabelId(label)),
            _ => {
                let rule = "a frame needs either `address`, or `script` and `tier`, or `label`";
                return Err(Failure::Garbled(rule.into()));
            }
        };
        let mut frame = Frame::new(location, reply.method.unwrap_or(Method::Unspecified));
        frame.sp = reply.sp.map(|sp| sp.0);
        answer.push(frame).map_err(|error| Failure::Garbled(error.to_string()))?;
        for (name, Word(value)) in reply.registers {
            let unknown = || Failure::Garbled(format!("{arch} has no register `{name}`"));
            answer.recover(arch.register(&name).ok_or_else(unknown)?, value);
        }
    }
    Ok(())
}
