//! The lines that go to the unwinder. Fields are written in the order that `docs/protocol.md`
//! gives, which an adapter with no JSON parser may rely on.

use std::ops::Range;

use serde_json::{Map, Value, json};
use unwind_core::{
    Arch, CodeEntry, CodeKind, FrameState, Module, Process, Register, Sample, ScriptId,
};

use super::{
    PROTOCOL_VERSION,
    hex::{Bytes, Word},
};

/// How much of the stack comes with each sample.
const STACK_BYTES: u64 = 8 << 10;

pub(super) fn attach(process: &Process) -> Vec<u8> {
    line(&json!({
        "type": "attach",
        "version": PROTOCOL_VERSION,
        "arch": process.arch,
        "os": process.os,
        "signature_mask": Word(process.signature_mask),
        "runtime": process.runtime.map(Word),
        "jit_region": range(&process.jit_region),
        "kinds": process.kinds,
        "modules": process.modules.iter().map(module).collect::<Value>(),
    }))
}

/// What a sample's line says besides the state of the thread.
pub(super) struct Question {
    pub(super) id: u64,
    pub(super) wants_registers: bool,
    pub(super) with_code_table: bool,
}

pub(super) fn sample(arch: Arch, sample: &Sample<'_>, question: &Question) -> Vec<u8> {
    let registers: Map<_, _> = (0..)
        .zip(arch.register_names())
        .filter_map(|(number, &name)| {
            Some((name.into(), json!(Word(sample.registers.get(Register(number))?))))
        })
        .collect();
    let mut stack = vec![0; sample.stack.end.saturating_sub(sample.sp).min(STACK_BYTES) as usize];
    if sample.memory.read(sample.sp, &mut stack).is_err() {
        stack.clear();
    }
    let mut message = json!({
        "type": "sample",
        "id": question.id,
        "pc": Word(sample.pc),
        "sp": Word(sample.sp),
        "wants_registers": question.wants_registers,
        "registers": registers,
        "stack_bounds": range(&sample.stack),
        "stack": Bytes(&stack),
    });
    if question.with_code_table {
        message["code_table"] = sample.code_table.entries().iter().map(code_entry).collect();
    }
    line(&message)
}

pub(super) fn memory(data: Option<&[u8]>) -> Vec<u8> {
    line(&json!({ "type": "memory", "data": data.map(Bytes) }))
}

fn line(message: &Value) -> Vec<u8> {
    format!("{message}\n").into_bytes()
}

fn range(range: &Range<u64>) -> Value {
    json!({ "start": Word(range.start), "end": Word(range.end) })
}

fn module(module: &Module) -> Value {
    let sections = module.sections.iter().map(|section| {
        json!({ "name": section.name, "address": Word(section.address), "data": Bytes(&section.data) })
    });
    json!({
        "name": module.name,
        "range": range(&module.range),
        "base": Word(module.base),
        "bias": Word(module.bias),
        "sections": sections.collect::<Value>(),
    })
}

fn code_entry(entry: &CodeEntry) -> Value {
    let words = |scripts: &[ScriptId]| scripts.iter().map(|id| Word(id.0)).collect::<Vec<_>>();
    let code = match &entry.code {
        CodeKind::Script { script, inlined } => {
            let inlined = inlined.iter().map(|region| {
                json!({ "range": range(&region.range), "scripts": words(&region.scripts) })
            });
            json!({ "type": "script", "script": Word(script.0), "inlined": inlined.collect::<Value>() })
        }
        CodeKind::Interpreter => json!({ "type": "interpreter" }),
        CodeKind::InlineCache { rejoin } => {
            json!({ "type": "inline-cache", "rejoin": Word(*rejoin) })
        }
        CodeKind::Glue => json!({ "type": "glue" }),
        _ => json!({ "type": "unknown" }),
    };
    let states = entry.states.iter().map(|(addresses, state)| {
        let (name, offset) = match state {
            FrameState::InLinkRegister => ("in-link-register", None),
            FrameState::OnStack(offset) => ("on-stack", Some(offset)),
            _ => ("unknown", None),
        };
        json!({ "range": range(addresses), "state": name, "offset": offset })
    });
    let mut object = json!({
        "range": range(&entry.range),
        "kind": entry.frame.0,
        "code": code,
        "states": states.collect::<Value>(),
    });
    if let Some(size) = entry.size {
        object["frame_size"] = json!({ "whole_from": Word(size.whole_from), "bytes": size.bytes });
    }
    object
}
