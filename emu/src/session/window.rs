//! When each thread is judged.
//!
//! A thread is judged while a call of the chosen function is live on it, or was live on the thread
//! that started it and still is. With no function chosen, that is `main`, for every thread.

use std::{cell::Cell, collections::BTreeMap, ops::Range, rc::Rc};

use unwind_core::{Location, Os, Register, View};

use crate::{
    code::{Code, Event},
    linux::ThreadId,
    load::Mapped,
    model::program::Function,
    oracle::Context,
    tracee::Tracee,
};

const MAIN: &str = "main";

/// Whether a call is still live.
type IsLive = Rc<Cell<bool>>;

pub(super) struct Thread<'p> {
    pub(super) id: ThreadId,
    pub(super) context: Context<'p>,
    /// At a lower depth its instructions are no stops, or its own call has ended.
    pub(super) floor: usize,
    call: Option<Call>,
    /// Calls that are live on stacks that are not running.
    parked: Vec<Call>,
    /// Another thread's call, under which this one is judged.
    borrowed: IsLive,
}

struct Call {
    depth: usize,
    /// What the oracle knows it by.
    id: Option<u64>,
    return_address: Option<u64>,
    is_live: IsLive,
}

#[derive(Clone, Copy)]
enum Watch {
    /// The chosen function starts here.
    Start,
    /// Its address is the first argument here.
    StartMain,
    /// It is an IFUNC, whose resolver starts here.
    Resolver,
    /// That resolver has returned to here.
    Resolved,
}

pub(super) struct Window<'p> {
    from: Option<&'p str>,
    /// Whether any module has had the chosen function.
    pub(super) has_function: bool,
    watches: BTreeMap<u64, Watch>,
    /// Whether `main` can be known only from the C library.
    awaits_main: bool,
    main: IsLive,
}

impl<'p> Thread<'p> {
    /// A thread whose root calls the function to judge.
    pub(super) fn under_root(context: Context<'p>) -> Self {
        let call =
            Some(Call { depth: 1, id: None, return_address: None, is_live: Rc::new(true.into()) });
        Self {
            id: ThreadId::MAIN,
            context,
            floor: 1,
            call,
            parked: Vec::new(),
            borrowed: IsLive::default(),
        }
    }

    pub(super) fn child(&self, id: ThreadId, context: Context<'p>) -> Self {
        let borrowed = self.call.as_ref().map_or(&self.borrowed, |call| &call.is_live).clone();
        Self { id, context, floor: usize::MAX, call: None, parked: Vec::new(), borrowed }
    }

    /// Takes account of what other threads have done.
    pub(super) fn refresh(&mut self) {
        let borrowed = if self.borrowed.get() { 0 } else { usize::MAX };
        self.floor = self.call.as_ref().map_or(borrowed, |call| call.depth);
    }

    /// Whether only a watched instruction can lead it to a stop.
    pub(super) fn is_idle(&self) -> bool {
        self.floor == usize::MAX && self.call.is_none() && self.parked.is_empty()
    }

    /// Whether it is judged under a call of its own.
    pub(super) fn has_call(&self) -> bool {
        self.call.is_some()
    }

    /// Its own call is not on the stack that it is switching to, and an earlier one may be.
    #[cold]
    fn switch_calls(&mut self) {
        self.parked.extend(self.call.take());
        let depth = |(index, call): (usize, &Call)| Some((index, self.context.depth_of(call.id?)?));
        let back = self.parked.iter().enumerate().find_map(depth);
        self.call = back.map(|(index, depth)| Call { depth, ..self.parked.swap_remove(index) });
        self.refresh();
    }

    fn return_address(&self) -> Option<u64> {
        match self.context.stack(View::Physical).get(1)?.location {
            Location::Code(at) => Some(at.address()),
            _ => None,
        }
    }
}

impl<'p> Window<'p> {
    pub(super) fn new(from: Option<&'p str>) -> Self {
        let (watches, main) = Default::default();
        Self { from, has_function: false, watches, awaits_main: false, main }
    }

    pub(super) fn first_thread(&self, context: Context<'p>) -> Thread<'p> {
        Thread {
            floor: usize::MAX,
            call: None,
            borrowed: self.main.clone(),
            ..Thread::under_root(context)
        }
    }

    fn watch(&mut self, pc: u64, watch: Watch, code: &mut Code) {
        self.has_function |= matches!(watch, Watch::Start | Watch::Resolver);
        self.watches.insert(pc, watch);
        code.watch(pc);
    }

    /// `entry` is the entry point, if the module is the program.
    pub(super) fn map(&mut self, module: &Mapped, entry: Option<u64>, code: &mut Code) {
        if self.from.is_some() || entry.is_some() {
            for (start, is_resolver) in module.starts_of(self.from.unwrap_or(MAIN)) {
                self.watch(start, if is_resolver { Watch::Resolver } else { Watch::Start }, code);
            }
        }
        if let Some(entry) = entry.filter(|_| module.starts_of(MAIN).is_empty()) {
            self.awaits_main = module.uses_start_main;
            if !self.awaits_main && self.from.is_none() {
                self.watch(entry, Watch::Start, code);
            }
        } else if self.awaits_main {
            for (start, _) in module.starts_of(Mapped::START_MAIN) {
                self.watches.entry(start).or_insert(Watch::StartMain);
                code.watch(start);
            }
        }
    }

    pub(super) fn unmap(&mut self, range: &Range<u64>) {
        self.watches.retain(|pc, _| !range.contains(pc));
    }

    /// The instructions at which it has to be told of a thread.
    pub(super) fn watched(&self) -> impl Iterator<Item = u64> {
        self.watches.keys().copied()
    }

    /// Whether the chosen function starts at `pc`.
    pub(super) fn opens_at(&self, pc: u64) -> bool {
        matches!(self.watches.get(&pc), Some(Watch::Start))
    }

    /// The thread has come to a watched instruction, and the oracle has followed it there.
    pub(super) fn arrive(
        &mut self,
        pc: u64,
        thread: &mut Thread<'_>,
        tracee: &dyn Tracee,
        code: &mut Code,
    ) {
        match self.watches.get(&pc) {
            Some(Watch::Start) if thread.call.is_none() => {
                let is_live =
                    if self.from.is_some() { IsLive::default() } else { self.main.clone() };
                is_live.set(true);
                let (depth, return_address) = (thread.context.depth(), thread.return_address());
                thread.call =
                    Some(Call { depth, id: thread.context.top_call(), return_address, is_live });
                thread.refresh();
                self.watches.retain(|_, _| self.from.is_some());
            }
            Some(Watch::StartMain) => {
                let main = tracee.register(tracee.arch().argument_registers(Os::Linux)[0]);
                name_main(main, code);
                if self.from.is_none_or(|name| name == MAIN) {
                    self.watch(main, Watch::Start, code);
                }
            }
            Some(Watch::Resolver) => {
                thread
                    .return_address()
                    .into_iter()
                    .for_each(|at| self.watch(at, Watch::Resolved, code));
            }
            Some(Watch::Resolved) => {
                self.watches.remove(&pc);
                self.watch(tracee.register(Register(0)), Watch::Start, code);
            }
            _ => {}
        }
    }

    /// Ends the thread's own call, if it has one. `pc` is where the thread is, unless it has ended.
    #[inline]
    pub(super) fn leave(&self, pc: Option<u64>, thread: &mut Thread<'_>) {
        if thread.context.is_switching() && pc.is_some() {
            thread.switch_calls();
        } else {
            self.end_call(pc, thread);
        }
    }

    /// Ends the thread's own call, even if that is only on a stack that is not running.
    pub(super) fn end_call(&self, pc: Option<u64>, thread: &mut Thread<'_>) {
        if let Some(call) = thread.call.take() {
            // A `main` that ends in `pthread_exit` has not returned, and the other threads go on.
            call.is_live.set(self.from.is_none() && (pc.is_none() || pc != call.return_address));
            thread.refresh();
        }
    }
}

/// Gives `main` its name in a stripped program.
fn name_main(main: u64, code: &mut Code) {
    let function = code.symbols.find(main).map(|id| code.symbols.function(id));
    if let Some(function) = function.filter(|f| f.range.start == main && f.name.starts_with("sub_"))
    {
        let named = Function::new(MAIN, function.range.clone());
        code.apply(Event::Unmapped(main..main + 1));
        code.apply(Event::Added(vec![named]));
    }
}
