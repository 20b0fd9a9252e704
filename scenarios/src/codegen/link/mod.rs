//! Links the generated functions, and describes them to the oracle and to unwinders.

mod describe;

use std::collections::{BTreeMap, HashMap};

use stepwind_emu::{
    Program,
    program::{Function, Revision, Segment},
};
use unwind_core::{CodeEntry, LabelId, Module, Process, ScriptId};

use crate::{
    Error,
    assembler::{LinkedUnit, Listing, Unit, link},
    codegen::{
        emit::{Code, Discard, Emitted, Entry, Home, data},
        plan::FunctionId,
    },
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

/// Is shown each function's kind and listing before it is linked.
pub(crate) type Editor<'a> = &'a mut dyn FnMut(&str, &mut Listing);

/// The address of each label.
type Addresses = BTreeMap<String, u64>;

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

impl Emitted<'_> {
    pub fn into_program(mut self, edit: Editor<'_>) -> Result<Program, Error> {
        let (plan, chain) = (self.plan, self.plan.chain);
        let Linkage { mut placed, labels, assembly_data } = self.link(edit)?;

        let mut process = Process::new(chain.arch, chain.os);
        process.runtime = Some(labels[data::RUNTIME]);
        process.jit_region = JIT_CODE..SLOTS + MAX_SLOTS as u64 * SLOT_SIZE;
        process.red_zone = plan.engine.red_zone.into();
        process.kinds = plan.engine.frames.keys().cloned().collect();
        let mut program = Program::new(&chain.name, process, labels[&self.entry]);
        program.arguments = plan.entry_arguments().0;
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
        for code in std::mem::take(&mut self.code) {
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
