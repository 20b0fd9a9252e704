//! Generates every function's instructions.
//!
//! Code is generated on demand: whatever needs a piece of code requests it as a [`Job`], and gets
//! its label. The stack's depth is known at every instruction, unless a frame pointer stands in.

mod assembly;
mod body;
mod calls;
mod code;
pub mod data;
mod exceptions;
mod exit_stub;
mod frames;
mod generators;
mod glue;
mod heap;
mod hooks;
mod interpreter;
mod one_frame;
mod place;
mod regions;
mod routes;
mod runtime;
mod scene;
mod shared_glue;
mod tail_calls;
mod transfer;

use std::collections::{HashMap, VecDeque};

use indexmap::IndexMap;
use unwind_core::KindId;

pub use self::code::{Code, Discard, Entry, Home};
use self::{data::Data, interpreter::HandlerKey, routes::Glue};
use crate::{
    Error,
    codegen::{
        masm::Masm,
        names::EXIT_STUB,
        plan::{FunctionId, Op, Plan, Service},
    },
    yaml::Origin,
};

/// A program's functions and its heap, in which nothing has an address yet.
pub struct Emitted<'a> {
    pub plan: &'a Plan<'a>,
    /// The label that the run calls.
    pub entry: String,
    pub code: Vec<Code>,
    pub data: Data,
    pub discards: Vec<Discard>,
}

pub fn emit<'a>(plan: &'a Plan<'a>) -> Result<Emitted<'a>, Error> {
    let mut generator = Generator::new(plan);
    for (function, routine) in plan.routines().filter(|(_, routine)| routine.written.is_some()) {
        generator.request(Job::Body(function, routine.kind));
    }
    let entry = generator.request(Job::Body(plan.entry, plan[plan.entry].kind));
    generator.finish()?;
    generator.add_whole_regions();
    generator.define_data();
    let Generator { code, data, discards, .. } = generator;
    Ok(Emitted { plan, entry, code: code.into_values().collect(), data, discards })
}

/// A piece of code that can be asked for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Job {
    /// A function in one tier: its machine code, or its bytecode.
    Body(FunctionId, KindId),
    /// The prologue and dispatch loop of a tier that runs bytecode.
    Interpreter(KindId),
    Glue(Glue),
    /// Glue of the first kind, for every callee that has the header of the second.
    SharedGlue(KindId, KindId),
    /// The code that builds a resumed generator's frame.
    Resume(FunctionId, KindId),
    /// Where a function that has been moved into a tier continues, at this op.
    Arrival(FunctionId, KindId, usize),
    /// Where the frames that a bailout rebuilt return to the call at this op.
    Rejoin(FunctionId, KindId, usize),
    /// The exit stub for frames with this kind's header, which pops this many bytes.
    ExitStub(KindId, i32),
}

struct Generator<'a> {
    plan: &'a Plan<'a>,
    labels: HashMap<Job, String>,
    queue: VecDeque<Job>,
    /// Jobs that need all other code to exist.
    last: VecDeque<Job>,
    symbols: usize,
    /// Finished functions by symbol. A function's tiers stay open for arrivals.
    code: IndexMap<String, Code>,
    handlers: HashMap<HandlerKey, String>,
    /// For each function, the sites that invalidating it patches, and the target of each.
    patch_sites: HashMap<FunctionId, Vec<(String, String)>>,
    /// Each function that an OSR moves, with the tier that it arrives in.
    osr_targets: Vec<(FunctionId, KindId)>,
    /// The symbols of tracked code that calls an untracked script with no C++ between.
    call_untracked: Vec<String>,
    discards: Vec<Discard>,
    data: Data,
    /// The first fault found. Generation goes on to the end of the job, so that it needs no `?`.
    error: Option<Error>,
}

impl<'a> Generator<'a> {
    fn new(plan: &'a Plan<'a>) -> Self {
        let (labels, queue, last, code, handlers, patch_sites, discards) = Default::default();
        let mut data = Data::default();
        data.labels.clone_from(&plan.labels);
        Self {
            plan,
            labels,
            queue,
            last,
            symbols: 0,
            code,
            handlers,
            patch_sites,
            osr_targets: Vec::new(),
            call_untracked: Vec::new(),
            discards,
            data,
            error: None,
        }
    }

    fn fail(&mut self, origin: &Origin, message: String) {
        self.error.get_or_insert_with(|| Error::at(origin, message));
    }

    fn add(&mut self, code: Code) {
        self.code.insert(code.asm.symbol.clone(), code);
    }

    /// A new label, which shows as much of `name` as assembly can hold.
    fn symbol(&mut self, name: &str) -> String {
        self.symbols += 1;
        let name = name.chars().take(40).map(|c| if c.is_ascii_alphanumeric() { c } else { '_' });
        format!("f{}_{}", self.symbols, name.collect::<String>())
    }

    /// The label that `job`'s code has, or will have.
    fn request(&mut self, job: Job) -> String {
        if let Some(label) = self.labels.get(&job) {
            return label.clone();
        }
        let plan = self.plan;
        let label = match job {
            Job::Arrival(function, kind, _) | Job::Rejoin(function, kind, _) => {
                self.request(Job::Body(function, kind));
                self.symbol(&plan[function].name)
            }
            Job::Body(function, kind) if plan.frame(kind).is_shared() => {
                self.request(Job::Interpreter(kind));
                self.symbol(&plan[function].name)
            }
            Job::Body(function, _) | Job::Resume(function, _) => self.symbol(&plan[function].name),
            Job::Interpreter(kind) | Job::SharedGlue(kind, _) | Job::Glue(Glue { kind, .. }) => {
                self.symbol(plan.engine.name(kind))
            }
            Job::ExitStub(..) => self.symbol(EXIT_STUB),
        };
        let patches = matches!(job, Job::Body(function, _)
            if matches!(plan[function].lines.first().map(|line| &line.op), Some(Op::Service(Service::Invalidate(_)))));
        if patches { &mut self.last } else { &mut self.queue }.push_back(job.clone());
        self.labels.insert(job, label.clone());
        label
    }

    fn finish(&mut self) -> Result<(), Error> {
        while let Some(job) = self.queue.pop_front().or_else(|| self.last.pop_front()) {
            let label = self.request(job.clone());
            match job {
                Job::Body(function, kind) => match self.plan[function].assembly() {
                    Some(source) => self.assembly(function, label, source)?,
                    None if self.plan.frame(kind).is_shared() => {
                        self.bytecode(function, kind, &label)
                    }
                    None => self.compiled_body(function, kind, label),
                },
                Job::Interpreter(kind) => self.interpreter(kind, label),
                Job::Glue(glue) => self.glue(&glue, label),
                Job::SharedGlue(kind, like) => self.shared_glue(kind, like, label),
                Job::Resume(function, kind) => self.resume_stub(function, kind, label),
                Job::Arrival(function, kind, index) => self.arrival(function, kind, index, &label),
                Job::Rejoin(function, kind, index) => self.rejoin(function, kind, index, &label),
                Job::ExitStub(kind, popped) => self.exit_stub(kind, popped, label),
            }
            if let Some(error) = self.error.take() {
                return Err(error);
            }
        }
        Ok(())
    }

    /// A function of `kind`, as a call enters it.
    fn start(&self, kind: KindId, symbol: String) -> Masm {
        Masm::new(self.plan.target, symbol, self.plan.on_entry(kind))
    }

    /// Adds code to the end of the function that runs `function` in `kind`.
    fn append(
        &mut self,
        function: FunctionId,
        kind: KindId,
        emit: impl FnOnce(&mut Self, &mut Masm),
    ) {
        let shared = self.plan.frame(kind).is_shared();
        let symbol =
            self.request(if shared { Job::Interpreter(kind) } else { Job::Body(function, kind) });
        let state = self.body_state(function, kind);
        let Some(code) = self.code.get_mut(&symbol) else { return };
        let placeholder = code.asm.fork(String::new());
        let mut asm = std::mem::replace(&mut code.asm, placeholder);
        asm.assume(state);
        emit(self, &mut asm);
        self.code[&symbol].asm = asm;
    }
}
