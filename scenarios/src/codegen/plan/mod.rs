//! All that is known of a program before any code is generated.

mod frames;
mod lower;
mod movement;
mod ops;
mod routes;

use std::{
    borrow::Cow,
    cell::OnceCell,
    collections::HashMap,
    ops::{Index, IndexMut},
};

use indexmap::IndexSet;
use unwind_core::{KindId, Register};

use self::lower::Lowering;
pub use self::{
    frames::{Header, NewFrame},
    ops::{FunctionId, Line, MISSING_ARGUMENT, Op, Point, Routine, Service, Site},
    routes::Call,
};
use crate::{
    Error,
    assembler::may_name,
    codegen::masm::Target,
    engine::{Action, Engine, Frame, Role, Shape},
    schema::{Chain, Function, Step},
    yaml::{Located, Origin},
};

/// Both architectures pass at least this many arguments in registers on every system. The rest go
/// through a buffer.
pub const REGISTER_ARGUMENTS: usize = 4;

pub struct Plan<'a> {
    pub chain: &'a Chain,
    pub engine: &'a Engine,
    pub target: Target,
    /// The JIT's frame pointer and stack pointer.
    pub jit_registers: (Register, Register),
    /// The native function that the run calls.
    pub entry: FunctionId,
    /// The texts of the `label` steps.
    pub labels: IndexSet<String>,
    /// For each script that assembly or the root calls, the native function that runs it.
    pub runners: HashMap<FunctionId, FunctionId>,
    pub services: HashMap<Service, FunctionId>,
    native: KindId,
    /// Whether glue can be reached by a script's tail call, with registers that the script has changed.
    has_tail_calls: bool,
    shapes: Cow<'a, [Shape]>,
    direct_calls: OnceCell<Vec<(KindId, KindId)>>,
    /// The scenario's functions, in its order, and then the runtime's.
    routines: Vec<Routine<'a>>,
}

impl<'a> Plan<'a> {
    pub fn new(chain: &'a Chain, engine: &'a Engine) -> Result<Self, Error> {
        Self::with_shapes(chain, engine, None)
    }

    /// `shapes` are what the engine's own check has given for the chain's target, if that is done.
    pub fn with_shapes(
        chain: &'a Chain,
        engine: &'a Engine,
        shapes: Option<&'a [Shape]>,
    ) -> Result<Self, Error> {
        let mut plan = Self {
            chain,
            engine,
            target: Target { arch: chain.arch, os: chain.os, signs: chain.pac },
            jit_registers: engine.jit_registers(chain.arch)?,
            entry: FunctionId(0),
            labels: IndexSet::new(),
            runners: HashMap::new(),
            services: HashMap::new(),
            native: engine.kind(&Function::DEFAULT_KIND.to_owned().into()).map_err(|_| {
                let origin =
                    chain.functions.values().next().map(|function| function.origin.clone());
                Error::at(
                    &origin.unwrap_or_default(),
                    "the engine has no kind `native`, which every engine needs for its C++",
                )
            })?,
            shapes: match shapes {
                Some(shapes) => shapes.into(),
                None => engine.check(chain.arch, chain.os)?.into(),
            },
            direct_calls: OnceCell::new(),
            has_tail_calls: false,
            routines: Vec::new(),
        };
        plan.check_callers()?;
        plan.declare()?;
        for (index, function) in chain.functions.values().enumerate() {
            if function.asm.is_none() {
                Lowering::new(&mut plan, FunctionId(index)).steps(&function.body)?;
            }
        }
        plan.service(Service::FindHandler);
        let mut actions = engine.bailout.start.iter().chain(&engine.bailout.finish);
        if actions.any(|action| matches!(action.value, Action::CallRuntime(_))) {
            plan.service(Service::Bailout);
        }
        plan.plan_tail_calls()?;
        plan.link_reused_code()?;
        plan.add_runners()?;
        plan.propagate(|routine| &mut routine.throws, false);
        plan.propagate(|routine| &mut routine.starts_profiler, true);
        Ok(plan)
    }

    fn declare(&mut self) -> Result<(), Error> {
        let steps = self.chain.functions.values().flat_map(|function| function.all_steps());
        let resumed: Vec<_> = steps
            .filter(|step| matches!(step.value, Step::Resume(_)))
            .filter_map(|step| step.function())
            .collect();
        for (name, function) in &self.chain.functions {
            let kind =
                function.kind.as_ref().map_or(Ok(self.native), |kind| self.engine.kind(kind))?;
            let problem = match self.frame(kind) {
                frame if !frame.role.runs_functions() => {
                    Some("is glue, which the engine adds by itself")
                }
                frame if frame.is_shared() && function.asm.is_some() => {
                    Some("runs bytecode, not assembly")
                }
                _ => None,
            };
            if let Some(problem) = problem {
                let origin = function.kind.as_ref().map_or(&function.origin, |kind| &kind.origin);
                return Err(Error::at(
                    origin,
                    format!("the kind `{}` {problem}", self.engine.name(kind)),
                ));
            }
            let yields = function.all_steps().any(|step| step.value == Step::Yield);
            self.routines.push(Routine {
                params: function.params,
                seed: name.bytes().map(u64::from).sum(),
                written: Some(function),
                is_generator: yields || resumed.contains(&name.as_str()),
                ..Routine::new(name.clone(), kind)
            });
        }
        Ok(())
    }

    fn link_reused_code(&mut self) -> Result<(), Error> {
        for (index, (name, function)) in self.chain.functions.iter().enumerate() {
            let Some(reused) = &function.reuses else { continue };
            self.compiled_script(name, "reuses", &reused.origin)?;
            let old = self.compiled_script(reused, "reuses", &reused.origin)?;
            let problem = if !self[old].is_discarded {
                "is never discarded"
            } else if self.reuser(old).is_some() {
                "is already reused by another function"
            } else if self.first_occupant(old) == FunctionId(index) {
                "would come both before and after this function"
            } else {
                self.routines[index].reuses = Some(old);
                continue;
            };
            return Err(Error::at(&reused.origin, format!("the code of `{reused}` {problem}")));
        }
        Ok(())
    }

    /// Assembly and the root know only the system's convention, so C++ enters scripts for them.
    fn add_runners(&mut self) -> Result<(), Error> {
        let entry = self.function(&self.chain.entry, &self.chain.entry.origin)?;
        if self[entry].is_generator {
            return Err(Error::at(&self.chain.entry.origin, "a generator cannot be the entry"));
        }
        let native = self.routines().filter(|&(function, _)| self.is_native(function));
        let texts: Vec<_> = native.filter_map(|(_, routine)| routine.assembly()).collect();
        for script in (0..self.chain.functions.len()).map(FunctionId) {
            let named = texts.iter().any(|text| may_name(text, &self[script].name));
            if !self.is_native(script) && (named || script == entry) {
                let args = if self[script].is_generator { 0 } else { self[script].params };
                let ops = [Op::Start, Op::Call(Site::new(script, args))];
                let runner = self.builtin(format!("runtime::run:{}", self[script].name), ops);
                self.runners.insert(script, runner);
            }
        }
        self.entry = self.runners.get(&entry).copied().unwrap_or(entry);
        Ok(())
    }

    /// Sets `flag` in every routine that calls one which has it.
    fn propagate(
        &mut self,
        flag: for<'r> fn(&'r mut Routine<'a>) -> &'r mut bool,
        through_try: bool,
    ) {
        let mut callers = vec![Vec::new(); self.routines.len()];
        for (caller, routine) in self.routines() {
            let lines = routine.lines.iter().filter(|line| through_try || line.tries.is_empty());
            lines
                .filter_map(|line| line.site())
                .for_each(|site| callers[site.callee.0].push(caller.0));
        }
        let mut pending: Vec<_> =
            (0..callers.len()).filter(|&index| *flag(&mut self.routines[index])).collect();
        while let Some(callee) = pending.pop() {
            let is_new =
                |&caller: &usize| !std::mem::replace(flag(&mut self.routines[caller]), true);
            pending.extend(callers[callee].iter().copied().filter(is_new));
        }
    }

    /// The runtime's function for `service`.
    pub fn service(&mut self, service: Service) -> FunctionId {
        if let Some(&function) = self.services.get(&service) {
            return function;
        }
        let name = match service {
            Service::Throw => "runtime::throw".into(),
            Service::FindHandler => "runtime::find_handler".into(),
            Service::Bailout => "runtime::bailout".into(),
            Service::StartProfiler => "runtime::start_profiler".into(),
            Service::Invalidate(target) => format!("runtime::invalidate:{}", self[target].name),
            Service::Discard(target) => format!("runtime::discard:{}", self[target].name),
        };
        let function = self.builtin(name, [Op::Service(service)]);
        self[function].throws = service == Service::Throw;
        self[function].starts_profiler = service == Service::StartProfiler;
        self.services.insert(service, function);
        function
    }

    fn builtin(&mut self, name: String, ops: impl IntoIterator<Item = Op>) -> FunctionId {
        let function = FunctionId(self.routines.len());
        self.routines.push(Routine::new(name, self.native));
        Lowering::new(self, function).ops(ops);
        function
    }

    /// The arguments of the run's own call: 1, 2, 3 and so on.
    pub fn entry_arguments(&self) -> (Vec<u64>, Vec<u64>) {
        let all = 1..=u64::from(self[self.entry].params);
        all.partition(|&number| number <= REGISTER_ARGUMENTS as u64)
    }

    pub fn routines(&self) -> impl Iterator<Item = (FunctionId, &Routine<'a>)> {
        self.routines.iter().enumerate().map(|(index, routine)| (FunctionId(index), routine))
    }

    pub fn function(&self, name: &str, origin: &Origin) -> Result<FunctionId, Error> {
        self.chain.index_of(name, origin).map(FunctionId)
    }

    /// The function that `step` names, which must be a script made of steps.
    pub fn script(&self, name: &str, step: &str, origin: &Origin) -> Result<FunctionId, Error> {
        let function = self.function(name, origin)?;
        if self.is_native(function) || self[function].assembly().is_some() {
            return Err(Error::at(
                origin,
                format!("`{step}` needs a script with a `body`, which `{name}` is not"),
            ));
        }
        Ok(function)
    }

    /// The same, which must also have machine code of its own.
    pub fn compiled_script(
        &self,
        name: &str,
        step: &str,
        origin: &Origin,
    ) -> Result<FunctionId, Error> {
        let function = self.script(name, step, origin)?;
        if self.frame(self[function].kind).is_shared() {
            return Err(Error::at(
                origin,
                format!("`{step}` needs compiled code, and `{name}` is interpreted"),
            ));
        }
        Ok(function)
    }

    pub fn is_native(&self, function: FunctionId) -> bool {
        self.frame(self[function].kind).role == Role::Native
    }

    pub fn frame(&self, kind: KindId) -> &'a Located<Frame> {
        self.engine.frame(kind)
    }

    pub fn shape(&self, kind: KindId) -> &Shape {
        &self.shapes[usize::from(kind.0)]
    }

    pub fn bails_out_to(&self, kind: KindId) -> Option<KindId> {
        self.engine.kind(self.frame(kind).bails_out_to.as_ref()?).ok()
    }

    /// The tier that later calls of `function` start in, if it can be invalidated.
    pub fn tier_once_invalid(&self, function: FunctionId) -> Option<KindId> {
        self.bails_out_to(self[function].kind).filter(|_| self[function].is_invalidated)
    }

    /// That tier, if a call made for `tier` can enter it just as well.
    pub fn replacement(&self, function: FunctionId, tier: KindId) -> Option<KindId> {
        let lower = self.tier_once_invalid(function).filter(|_| tier == self[function].kind);
        lower.filter(|&lower| self.has_same_header(tier, lower))
    }

    /// Every pair of kinds of which the first can be the second's caller on the stack.
    pub fn direct_calls(&self) -> &[(KindId, KindId)] {
        self.direct_calls.get_or_init(|| self.engine.direct_calls().unwrap_or_default())
    }

    pub fn has_shared_glue(&self) -> bool {
        self.engine.frames.values().any(|frame| frame.is_shared_glue())
    }

    pub fn catches_in(&self, kind: KindId) -> Option<KindId> {
        self.engine.kind(self.frame(kind).catches_in.as_ref()?).ok()
    }

    pub fn has_same_header(&self, one: KindId, other: KindId) -> bool {
        self.engine.has_same_header(&self.shapes, one, other)
    }

    pub fn has_osr(&self, from: KindId, to: KindId) -> bool {
        let (from, to) = (self.engine.name(from), self.engine.name(to));
        self.engine.osr.iter().any(|osr| *osr.from == from && *osr.to == to)
    }

    /// Whether the run begins with the profiler off.
    pub fn starts_off(&self) -> bool {
        self.services.contains_key(&Service::StartProfiler)
    }

    /// The function that overwrites `function`'s code.
    pub fn reuser(&self, function: FunctionId) -> Option<FunctionId> {
        self.routines().find(|(_, routine)| routine.reuses == Some(function)).map(|(id, _)| id)
    }

    /// The function that is first at the address of `function`'s code.
    pub fn first_occupant(&self, function: FunctionId) -> FunctionId {
        std::iter::successors(Some(function), |&f| self[f].reuses).last().unwrap_or(function)
    }
}

impl<'a> Index<FunctionId> for Plan<'a> {
    type Output = Routine<'a>;

    fn index(&self, function: FunctionId) -> &Routine<'a> {
        &self.routines[function.0]
    }
}

impl IndexMut<FunctionId> for Plan<'_> {
    fn index_mut(&mut self, function: FunctionId) -> &mut Self::Output {
        &mut self.routines[function.0]
    }
}
