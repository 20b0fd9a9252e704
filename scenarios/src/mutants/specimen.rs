//! One scenario on one target, with and without a mutant in it.

use std::{cmp::Reverse, ops::ControlFlow, sync::OnceLock};

use stepwind_emu::{
    Options, Program, Run, Sampler, Subject, observe, render::snapshot, report::Tally,
};
use unwind_core::{Os, View};

use super::{
    change::{Change, Class, Found},
    code_table,
    hearing::{Hearing, Rigour, Verdicts},
    offsets, rows,
    score::Fate,
    stores,
};
use crate::{
    Error, codegen,
    schema::Scenario,
    suite::{Case, Compiled},
};

pub(super) struct Specimen {
    /// The scenario and the target.
    name: String,
    compiled: Compiled,
    /// The views of the unwinders that the scenario runs.
    views: Vec<View>,
    original: OnceLock<Result<Original, Error>>,
    /// How `jit` and its like did in the unmutated run, and how native walkers did, at each rigour.
    verdicts: [[OnceLock<Result<Verdicts, Error>>; 3]; 2],
}

/// The unmutated run.
struct Original {
    snapshot: String,
    /// The scenario's, with a limit that soon ends a mutant that loops.
    options: Options,
}

impl Specimen {
    /// The case and the changes that it offers, unless it is a binary.
    pub fn new(case: &Case) -> Result<Option<(Self, Found)>, Error> {
        if case.scenario()?.is_binary() {
            return Ok(None);
        }
        let (compiled, target) = (case.compile()?, case.target());
        let Some(chain) = &compiled.chain else { return Ok(None) };
        let engine =
            compiled.scenario.engine.as_deref().map_or(Scenario::DEFAULT_ENGINE, String::as_str);
        let mut found = Found::default();
        codegen::compile_edited(chain, &compiled.engine, &mut |kind, listing| {
            stores::find(engine, target.arch, kind, listing, &mut found);
            rows::find(target, kind, listing, &mut found);
        })?;
        offsets::find(engine, &compiled.engine, compiled.engine.layouts(target.arch)?, &mut found);
        code_table::find(engine, &compiled.program, &mut found);

        let views = compiled.subjects()?.iter().map(|subject| subject.unwinder.view()).collect();
        let (name, (original, verdicts)) =
            (format!("{} on {target}", case.name()), Default::default());
        Ok(Some((Self { name, compiled, views, original, verdicts }, found)))
    }

    /// Lower for a scenario that is likelier to catch these changes.
    pub fn rank(&self, class: Class, changes: &[Change]) -> impl Ord + use<> {
        let Compiled { program, options, scenario, .. } = &self.compiled;
        let is_table = class.is_unwind_table();
        let has_reader = self.views.iter().any(|&view| is_table == (view == View::Physical));
        let has_kind =
            |kind: &str| program.functions.iter().any(|function| function.is_called(kind));
        let has_frame = matches!(changes, [Change::Shift(shift)] if has_kind(&shift.owner));
        let wants_all = !scenario.all_registers.is_empty();
        let is_strict =
            [wants_all, options.registers || wants_all, options.samplers.contains(&Sampler::Copy)];
        Reverse((
            has_reader,
            has_frame,
            is_strict.map(|strict| strict && is_table),
            program.functions.len(),
        ))
    }

    /// What becomes of a mutant here, and the evidence. `so_far` is its best fate elsewhere.
    pub fn trial(
        &self,
        class: Class,
        changes: &[Change],
        so_far: Fate,
    ) -> Result<(Fate, String), Error> {
        let original = self.original()?;
        let said = |fate, what: &str| Ok((fate, format!("{}: {what}", self.name)));
        let program = match self.mutated(changes) {
            Ok(program) => program,
            Err(error) => return said(Fate::Unbuildable, error.message()),
        };

        // Once some answer is known to change, it only remains to be seen who notices.
        let mut difference = None;
        if so_far > Fate::Missed {
            let rigour = Rigour::StatedRegisters;
            let hearing = self.hearing(&program, class, changes, rigour)?;
            difference = hearing.first_difference(self.verdicts(class, rigour)?);
            if difference.is_none() {
                return Ok((Fate::Equivalent, String::new()));
            }
        }
        let observed =
            observe(&program, &mut self.subjects(&[], changes)?, &original.options, |stop| {
                match stop.judgements().all(|judgement| judgement.is_expected()) {
                    true => ControlFlow::Continue(()),
                    false => ControlFlow::Break(()),
                }
            });
        let fails = |run: &&Run| run.unexpected().count() > 0 || !run.absent_faults.is_empty();
        if let Some(run) = observed.runs.iter().find(fails) {
            said(Fate::Caught, &run.unwinder)
        } else if let Some(error) = &observed.error {
            said(Fate::BreaksProgram, error)
        } else if faults_in(observed.runs) != original.snapshot {
            said(Fate::SnapshotOnly, difference.as_deref().unwrap_or("its faults differ"))
        } else {
            said(Fate::Missed, &difference.unwrap_or_default())
        }
    }

    /// The worst that a mutant does here to any witness's answer, if it changes one that is judged.
    pub fn harm(&self, class: Class, changes: &[Change]) -> Result<Option<(Fate, String)>, Error> {
        let Ok(mutated) = self.mutated(changes) else { return Ok(None) };
        let mut found = Vec::new();
        for rigour in Rigour::ALL {
            let hearing = self.hearing(&mutated, class, changes, rigour)?;
            found.extend(hearing.worst_change(self.verdicts(class, rigour)?));
        }
        let worst = found.into_iter().min_by_key(|harm| harm.0);
        Ok(worst.map(|(fate, place)| (fate, format!("{}: {place}", self.name))))
    }

    /// Whether the scenario is as expected with nothing planted in it.
    pub fn check(&self) -> Result<(), Error> {
        self.original().map(drop)
    }

    fn original(&self) -> Result<&Original, Error> {
        self.original.get_or_init(|| self.run_original()).as_ref().map_err(Error::clone)
    }

    fn run_original(&self) -> Result<Original, Error> {
        let runs = self.compiled.run()?;
        if !runs.iter().all(|run| run.as_expected) {
            return Err(Error::new(format!("{} fails with no fault planted in it", self.name)));
        }
        let mut options = self.compiled.options.clone();
        options.max_stops = 2 * runs.iter().map(|run| run.stops).max().unwrap_or(1);
        Ok(Original { snapshot: faults_in(runs), options })
    }

    fn hearing<'a>(
        &'a self,
        program: &'a Program,
        class: Class,
        changes: &[Change],
        rigour: Rigour,
    ) -> Result<Hearing<'a>, Error> {
        let witnesses = self.subjects(self.witnesses(class), changes)?;
        Ok(Hearing { program, witnesses, options: &self.original()?.options, rigour })
    }

    fn verdicts(&self, class: Class, rigour: Rigour) -> Result<&Verdicts, Error> {
        let verdicts = &self.verdicts[usize::from(class.is_unwind_table())][rigour as usize];
        let hear =
            || self.hearing(&self.compiled.program, class, &[], rigour).map(Hearing::verdicts);
        verdicts.get_or_init(hear).as_ref().map_err(Error::clone)
    }

    /// The built-in unwinders that can read what `class` changes.
    fn witnesses(&self, class: Class) -> &'static [&'static str] {
        match self.compiled.program.process.os {
            _ if !class.is_unwind_table() => &["jit", "gecko"],
            Os::Windows => &["windows", "dwarf", "framehop"],
            Os::Macos => &["compact-unwind", "dwarf", "framehop"],
            _ => &["dwarf", "framehop"],
        }
    }

    fn subjects(&self, extra: &[&str], changes: &[Change]) -> Result<Vec<Subject<'static>>, Error> {
        self.compiled.subjects_with(extra, &|layouts| {
            changes.iter().for_each(|change| change.edit_layouts(layouts));
        })
    }

    fn mutated(&self, changes: &[Change]) -> Result<Program, Error> {
        let Compiled { program: original, engine, chain, scenario, .. } = &self.compiled;
        let mut program = match chain {
            Some(chain) if changes.iter().any(Change::needs_linking) => {
                let mut program = codegen::compile_edited(chain, engine, &mut |_, listing| {
                    changes.iter().rev().for_each(|change| change.edit_listing(listing));
                })?;
                crate::suite::sframe::add(self.compiled.sframe, &mut program);
                program
            }
            _ => original.clone(),
        };
        program.prediction.clone_from(&original.prediction);
        crate::suite::signals::add(scenario, &mut program)?;
        changes.iter().for_each(|change| change.edit_program(&mut program));
        Ok(program)
    }
}

/// The snapshot, less the disassembly and the cycles, which would give away any deleted store.
fn faults_in(mut runs: Vec<Run>) -> String {
    for run in &mut runs {
        (run.cycles, run.rootless.cycles, run.verdict_cycles) = (0, 0, Tally::default());
        run.findings.iter_mut().for_each(|finding| finding.instruction.clear());
    }
    snapshot(&runs)
}
