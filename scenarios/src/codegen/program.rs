//! Links the generated functions, and describes them to the oracle and to unwinders.

use std::collections::{BTreeMap, HashMap};

use stepwind_emu::{
    Program,
    program::{Function, Region, Revision, Segment},
};
use unwind_core::{CodeEntry, CodeKind, InlineRegion, KindId, LabelId, Module, Process, ScriptId};

use super::{Editor, Generator, data, masm::Masm, ops::FunctionId, plan::Plan};
use crate::{
    Error,
    assembler::{LinkedFunction, LinkedUnit, Listing, Unit, link},
    engine::{Role, TableEntry},
};

/// Where C++ and JIT code lie. Code that is discarded has a slot of its own after the JIT's. All of
/// it is within reach of one aarch64 branch.
const NATIVE_CODE: u64 = 0x1000_0000;
const JIT_CODE: u64 = 0x1100_0000;
const SLOTS: u64 = 0x1200_0000;
const SLOT_SIZE: u64 = 1 << 20;
const MAX_SLOTS: usize = 64;
/// Where the constants and variables of functions in assembly lie.
const ASSEMBLY_DATA: u64 = 0x2800_0000;
/// Where code waits until the code that it replaces is discarded.
const IMAGES: u64 = 0x3000_0000;

/// The region that covers code which the code table says nothing true about.
const UNRECORDED: &str = "unrecorded";
/// The region that covers whatever C++ calls, in a run that begins with the profiler off.
const STARTS_OFF: &str = "starts-off";

/// The address of each label.
type Addresses = BTreeMap<String, u64>;

/// One generated function.
pub(super) struct Code {
    pub asm: Masm,
    pub name: String,
    /// What expectations call its kind.
    pub kind_name: String,
    /// The kind of frame that it runs in.
    pub kind: KindId,
    pub home: Home,
    pub tables: bool,
    pub listed: TableEntry,
    pub entry: Entry,
    /// Whether its instructions follow from its kind, as those of assembly or the runtime do not.
    pub is_generated: bool,
}

/// Which unit a function goes in.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Home {
    Native,
    Jit,
    /// With the other tiers of a function that is discarded, or that replaces one.
    Slot(FunctionId),
}

/// What the code table would say of a function.
pub(super) enum Entry {
    Glue,
    Interpreter,
    InlineCache {
        /// The symbol of the code that jumps to it.
        owner: String,
        rejoin: String,
    },
    /// With the inlined functions from each label on.
    Script {
        function: FunctionId,
        inlined: Vec<(String, Vec<FunctionId>)>,
    },
}

/// The label before which a function's code is gone.
pub(super) struct Discard {
    pub function: FunctionId,
    pub at: String,
}

/// One unit, linked.
struct Placed {
    address: u64,
    code: Vec<u8>,
    functions: Vec<Function>,
    entries: Vec<CodeEntry>,
    module: Option<Module>,
}

/// All the units, linked.
struct Linkage {
    placed: BTreeMap<Home, Placed>,
    labels: Addresses,
    assembly_data: Vec<u8>,
}

impl Code {
    /// Code of `kind`, as the engine describes that.
    pub fn new(plan: &Plan<'_>, name: String, kind: KindId, asm: Masm) -> Self {
        let frame = plan.frame(kind);
        let is_cpp = frame.role.is_cpp();
        Self {
            asm,
            name,
            kind_name: plan.engine.name(kind).into(),
            kind,
            home: if is_cpp { Home::Native } else { Home::Jit },
            tables: frame.tables.unwrap_or(is_cpp || plan.engine.tables),
            listed: if is_cpp { TableEntry::None } else { frame.table_entry() },
            entry: Entry::Glue,
            is_generated: true,
        }
    }

    /// Glue that runs in frames of `kind`. It is listed only if their shape is, for a walk that
    /// starts from the registers.
    pub fn shared_glue(plan: &Plan<'_>, name: &str, kind: KindId, asm: Masm) -> Self {
        let code = Self::new(plan, name.into(), kind, asm);
        let listed =
            if code.listed == TableEntry::FixedShape { code.listed } else { TableEntry::None };
        Self { kind_name: name.into(), listed, ..code }
    }

    /// The same, for one function.
    pub fn transition(
        plan: &Plan<'_>,
        why: &str,
        function: FunctionId,
        kind: KindId,
        asm: Masm,
    ) -> Self {
        Self {
            name: format!("{why}:{}", plan[function].name),
            ..Self::shared_glue(plan, why, kind, asm)
        }
    }

    /// Applies what the scenario says of `function`.
    pub fn of(mut self, plan: &Plan<'_>, function: FunctionId) -> Self {
        let routine = &plan[function];
        self.tables = routine.written.and_then(|written| written.tables).unwrap_or(self.tables);
        if routine.is_discarded || routine.reuses.is_some() {
            self.home = Home::Slot(function);
        }
        if routine.starts_profiler && self.home != Home::Native {
            self.listed = plan.frame(self.kind).code_table_when_off.unwrap_or(self.listed);
        }
        self
    }

    fn function(&self, plan: &Plan<'_>, name: String, linked: &LinkedFunction) -> Function {
        let role = plan.frame(self.kind).role;
        let mut function = Function::new(name, linked.range.clone());
        function.kind = Some(self.kind_name.clone());
        function.is_generated = self.is_generated;
        function.native = matches!(role, Role::Native | Role::Interpreter);
        (function.regions, function.marks) = (linked.regions.clone(), linked.marks.clone());
        let is_script = role == Role::Script && !matches!(self.entry, Entry::Glue);
        if is_script && matches!(self.listed, TableEntry::None | TableEntry::Dummy) {
            function.regions.push(Region { name: UNRECORDED.into(), range: linked.range.clone() });
        }
        if plan.starts_off() && role.is_called_as_cpp() {
            function.regions.push(Region { name: STARTS_OFF.into(), range: linked.range.clone() });
        }
        function
    }

    fn code_entry(&self, linked: &LinkedFunction, labels: &Addresses) -> Option<CodeEntry> {
        let script = |&function: &FunctionId| ScriptId(labels[&data::record(function)]);
        let code = match (self.listed, &self.entry) {
            (TableEntry::None, _) => return None,
            (TableEntry::Dummy, _) => CodeKind::Dummy,
            (_, Entry::Glue) => CodeKind::Glue,
            (_, Entry::Interpreter) => CodeKind::Interpreter,
            (_, Entry::InlineCache { rejoin, .. }) => {
                CodeKind::InlineCache { rejoin: labels[rejoin] }
            }
            (_, Entry::Script { function, inlined }) => {
                let regions =
                    stretches(inlined, linked, labels).filter(|(_, scripts)| !scripts.is_empty());
                let regions = regions.map(|(range, scripts)| InlineRegion {
                    range,
                    scripts: scripts.iter().map(script).collect(),
                });
                CodeKind::Script { script: script(function), inlined: regions.collect() }
            }
        };
        let mut entry = CodeEntry::new(linked.range.clone(), self.kind, code);
        if self.listed == TableEntry::FixedShape {
            let states = stretches(&self.asm.frame_states, linked, labels);
            entry.states = states.filter_map(|(range, state)| Some((range, (*state)?))).collect();
        }
        Some(entry)
    }
}

/// Each value with the addresses from its label to the next one's.
fn stretches<'a, T>(
    changes: &'a [(String, T)],
    linked: &LinkedFunction,
    labels: &'a Addresses,
) -> impl Iterator<Item = (std::ops::Range<u64>, &'a T)> + use<'a, T> {
    let ends = changes.iter().skip(1).map(|(label, _)| labels[label]).chain([linked.range.end]);
    changes.iter().zip(ends).map(|((label, value), end)| (labels[label]..end, value))
}

impl Generator<'_> {
    pub fn add(&mut self, code: Code) {
        self.code.insert(code.asm.symbol.clone(), code);
    }

    pub fn into_program(mut self, entry: &str, edit: Editor<'_>) -> Result<Program, Error> {
        self.define_data();
        let (plan, chain) = (self.plan, self.plan.chain);
        let Linkage { mut placed, labels, assembly_data } = self.link(edit)?;

        let mut process = Process::new(chain.arch, chain.os);
        process.runtime = Some(labels[data::RUNTIME]);
        process.jit_region = JIT_CODE..SLOTS + MAX_SLOTS as u64 * SLOT_SIZE;
        process.kinds = plan.engine.frames.keys().cloned().collect();
        let mut program = Program::new(&chain.name, process, labels[entry]);
        program.arguments = self.entry_arguments().0;
        program.signs_pointers = chain.pac;
        let scripts = plan.routines().filter(|(_, routine)| routine.written.is_some());
        program.scripts = scripts
            .map(|(f, routine)| (ScriptId(labels[&data::record(f)]), routine.name.clone()))
            .collect();
        let texts = self.data.labels.iter().enumerate();
        program.labels = texts
            .map(|(index, text)| (LabelId(labels[&data::label_text(index)]), text.clone()))
            .collect();

        for Discard { function, at } in std::mem::take(&mut self.discards) {
            let slot = self.slot(function)?;
            let mut revision = Revision::new(labels[&at], slot..slot + SLOT_SIZE);
            if let Some((reuser, mut new)) =
                plan.reuser(function).and_then(|f| Some((f, placed.remove(&Home::Slot(f))?)))
            {
                let image = IMAGES + program.segments.len() as u64 * SLOT_SIZE;
                new.code.resize(new.code.len().next_multiple_of(8), 0);
                self.data.set(&data::image(reuser), &[slot, image, image + new.code.len() as u64]);
                program.segments.push(Segment::constant(image, new.code));
                (revision.functions, revision.entries) = (new.functions, new.entries);
                revision.modules.extend(new.module);
            }
            program.revisions.push(revision);
        }
        let longest_image =
            program.segments.iter().map(|image| image.data.len() as u64).max().unwrap_or(0);
        for (home, unit) in placed {
            if matches!(home, Home::Slot(function) if plan[function].reuses.is_some()) {
                continue;
            }
            let mut segment = Segment::code(unit.address, unit.code);
            if let Home::Slot(_) = home {
                segment.range.end = segment.range.end.max(unit.address + longest_image);
            }
            segment.writable = home != Home::Native
                && plan.routines().any(|(_, r)| r.is_invalidated || r.is_discarded);
            program.segments.push(segment);
            program.functions.extend(unit.functions);
            program.process.modules.extend(unit.module);
            unit.entries.into_iter().for_each(|entry| program.code_table.insert(entry));
        }
        program.segments.push(Segment::data(data::BASE, self.data.bytes(plan.target, &labels)));
        if !assembly_data.is_empty() {
            program.segments.push(Segment::data(ASSEMBLY_DATA, assembly_data));
        }
        Ok(program)
    }

    /// The address of the slot that holds `function`'s code.
    fn slot(&self, function: FunctionId) -> Result<u64, Error> {
        let first = self.plan.first_occupant(function);
        let occupants = self
            .plan
            .routines()
            .filter(|(_, routine)| routine.is_discarded && routine.reuses.is_none());
        match occupants.take_while(|&(other, _)| other != first).count() {
            index @ ..MAX_SLOTS => Ok(SLOTS + index as u64 * SLOT_SIZE),
            _ => Err(Error::at(
                &self.plan[first].origin(),
                format!("at most {MAX_SLOTS} functions can be discarded"),
            )),
        }
    }

    fn link(&mut self, edit: Editor<'_>) -> Result<Linkage, Error> {
        let mut homes: BTreeMap<Home, Vec<Code>> = BTreeMap::new();
        for (_, code) in std::mem::take(&mut self.code) {
            homes.entry(code.home).or_default().push(code);
        }
        let (mut units, mut data) = (Vec::new(), Vec::new());
        for (&home, codes) in &mut homes {
            let (name, address) = match home {
                Home::Native => ("native".into(), NATIVE_CODE),
                Home::Jit => ("jit".into(), JIT_CODE),
                Home::Slot(function) => (format!("jit-{}", function.0), self.slot(function)?),
            };
            let listing = |code: &mut Code| {
                let (symbol, items) =
                    (code.asm.symbol.clone(), std::mem::take(&mut code.asm.items));
                let mut listing = Listing { symbol, items, tables: code.tables };
                data.extend(listing.take_data());
                edit(&code.kind_name, &mut listing);
                listing
            };
            units.push(Unit { name, address, listings: codes.iter_mut().map(listing).collect() });
        }
        let target = self.plan.target;
        units.push(Unit { name: "data".into(), address: ASSEMBLY_DATA, listings: data });
        let mut linked = link(target.arch, target.os, &units, &self.data.addresses)?;
        let assembly_data = linked.units.pop().map(|unit| unit.code).unwrap_or_default();

        let mut uses = HashMap::new();
        let mut placed = BTreeMap::new();
        for (((home, codes), unit), LinkedUnit { code, functions, module }) in
            homes.into_iter().zip(units).zip(linked.units)
        {
            let end =
                module.as_ref().map_or(unit.address + code.len() as u64, |module| module.range.end);
            if let (Home::Slot(function), true) = (home, end > unit.address + SLOT_SIZE) {
                return Err(Error::at(
                    &self.plan[function].origin(),
                    "code that is discarded or reused must fit in 1 MiB",
                ));
            }
            let pairs = || codes.iter().zip(&functions);
            let entries =
                pairs().filter_map(|(code, at)| code.code_entry(at, &linked.labels)).collect();
            let functions = pairs()
                .map(|(code, at)| code.function(self.plan, self.unique_name(code, &mut uses), at))
                .collect();
            placed.insert(home, Placed { address: unit.address, code, functions, entries, module });
        }
        Ok(Linkage { placed, labels: linked.labels, assembly_data })
    }

    /// The scenario's functions keep their names. Later copies of one piece of glue are numbered.
    fn unique_name(&self, code: &Code, uses: &mut HashMap<String, usize>) -> String {
        if matches!(code.entry, Entry::Script { function, .. } if self.plan[function].written.is_some() && self.plan[function].name == code.name)
        {
            return code.name.clone();
        }
        let taken = usize::from(self.plan.chain.functions.contains_key(&code.name));
        match *uses.entry(code.name.clone()).and_modify(|count| *count += 1).or_insert(taken + 1) {
            1 => code.name.clone(),
            count => format!("{}#{count}", code.name),
        }
    }
}
