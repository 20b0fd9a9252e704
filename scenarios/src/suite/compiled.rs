//! A case that is ready to run.

use std::{path::Path, sync::Arc};

use stepwind_emu::{
    CycleModel, Options, Program, Run, Subject, check_in_parallel, load::LoadError,
};
use unwind_core::jit::Layouts;

use super::{
    Case, Selection,
    case::open_binary,
    engines::{self, Original},
    guests,
    input::Content,
    launch,
    selection::first_given,
    subjects::{self, check_name},
};
use crate::{
    Error,
    assembler::sframe::Version,
    codegen,
    engine::Engine,
    evaluate::predict,
    export::Script,
    files::{Document, Shelf},
    limits,
    schema::{Chain, Scenario},
    yaml::{Located, Node, Target},
};

/// The default limit of a program that is run. Node takes 100 million stops to start.
const MAX_STOPS_RUN: u64 = 250_000_000;

/// A case's program, and all that went into it.
#[non_exhaustive]
pub struct Compiled {
    /// What is run.
    pub program: Program,
    /// How it is run.
    pub options: Options,
    /// What its file says.
    pub scenario: Scenario,
    /// Its engine, with the scenario's `override`.
    pub engine: Engine,
    /// Its functions, unless it is a binary.
    pub chain: Option<Chain>,
    pub(super) target: Target,
    pub(super) selection: Arc<Selection>,
    /// The engine's file without the scenario's `override`.
    pub(super) original_engine: Arc<Original>,
    /// The engine's `unwinders`, with the scenario's laid over them.
    pub(super) instances: Node,
    /// The version of the SFrame tables that its functions were given.
    pub(crate) sframe: Option<Version>,
    /// What a real engine is given in place of `chain`.
    script: Option<Script>,
}

impl Compiled {
    pub(super) fn new(case: &Case) -> Result<Self, Error> {
        let (scenario, target, selection) = (case.scenario()?, case.target(), &case.selection);
        let original_engine =
            engines::read(&engine_file(&scenario, selection.engine.as_ref())?, target)?;
        let (engine, instances) = if !scenario.r#override.is_empty() {
            let (tree, instances) = scenario.change(&original_engine.tree);
            (tree.read()?, instances)
        } else {
            (original_engine.engine.clone()?, scenario.instances(&original_engine.tree))
        };

        let max_stops = selection.max_stops.unwrap_or(Options::DEFAULT_MAX_STOPS);
        let mut script = None;
        let (chain, mut program) = if let Some(real_engine) = selection.real_engine() {
            let source = match case.content() {
                Some(Content::Script(path)) => launch::read_script(path)?,
                _ => script.insert(case.script(real_engine)?).to_string(),
            };
            (None, guests::host(real_engine, source.as_bytes(), case)?)
        } else {
            build(case, &scenario, &engine, max_stops)?
        };
        let sframe = super::sframe::version(&scenario, selection, &instances, target)?;
        let sframe = sframe.filter(|_| chain.is_some());
        super::sframe::add(sframe, &mut program);
        guests::preload(&mut program, case)?;
        super::signals::add(&scenario, &mut program)?;

        let names = program.place_names();
        let places = |written: &[Located<String>]| {
            // What a scenario says of its own run is about its model.
            let written = if script.is_some() { &[] } else { written };
            let check = |name: &Located<String>| {
                if !program.is_launched() {
                    check_name(&names, name, &name.origin)?;
                }
                Ok(name.value.clone())
            };
            written.iter().map(check).collect::<Result<Vec<_>, Error>>()
        };
        if case.was_named() {
            places(&selection.only.iter().cloned().map(Located::from).collect::<Vec<_>>())?;
        }
        let (mut options, samplers) =
            (Options::default(), if script.is_some() { &[][..] } else { &scenario.sampler });
        options.samplers =
            first_given(&first_given(&selection.samplers, samplers), &options.samplers);
        options.registers = selection.registers || scenario.registers;
        options.whole_stacks = selection.whole_stacks || scenario.whole_stacks;
        options.max_stops = selection.max_stops.unwrap_or(match program.is_launched() {
            true if selection.native => Options::DEFAULT_NATIVE_STOPS,
            true => MAX_STOPS_RUN,
            false => max_stops,
        });
        options.native_command = selection.native_command.clone().filter(|_| case.was_named());
        options.only = first_given(&selection.only, &places(&scenario.only)?);
        options.skip = [places(&scenario.skip)?, selection.skip.clone()].concat();
        let usual = if chain.is_some() { CycleModel::Simple } else { CycleModel::Detailed };
        options.cycles = selection.cycles.unwrap_or(usual);
        (options.distinct, options.keep) = (selection.distinct, selection.keep);
        options.baseline = selection.baseline.clone();
        options.progress = selection.progress.clone();

        let selection = selection.clone();
        Ok(Self {
            program,
            options,
            scenario,
            engine,
            chain,
            target,
            selection,
            original_engine,
            instances,
            sframe,
            script,
        })
    }

    /// Fresh unwinders, each with what it must do.
    pub fn subjects(&self) -> Result<Vec<Subject<'static>>, Error> {
        self.subjects_with(&[], &|_| {})
    }

    /// The same, and the unwinders named in `extra`. Each one's layouts pass through `edit`.
    pub(crate) fn subjects_with(
        &self,
        extra: &[&str],
        edit: &dyn Fn(&mut Layouts),
    ) -> Result<Vec<Subject<'static>>, Error> {
        subjects::of(self, extra, edit)
    }

    /// Runs the program once, for one [`Run`] per unwinder and sampler.
    pub fn run(&self) -> Result<Vec<Run>, Error> {
        self.run_on(1)
    }

    /// The same, on as many as `threads`. An unwinder from outside may keep any state, and gets one.
    pub(super) fn run_on(&self, threads: usize) -> Result<Vec<Run>, Error> {
        let threads = if self.selection.plugins.is_empty() { threads } else { 1 };
        let (mut subjects, copies) =
            (self.subjects()?, || self.subjects().expect("they have been built once"));
        let mut runs =
            check_in_parallel(&self.program, &mut subjects, &self.options, threads, copies);
        // A tier may run only at stops that are left out.
        let Options { only, skip, distinct, .. } = &self.options;
        let is_whole = only.is_empty() && skip.is_empty() && !distinct;
        if let Some(script) = self.script.as_ref().filter(|_| is_whole) {
            runs.iter_mut().for_each(|run| script.audit(run));
        }
        Ok(runs)
    }
}

/// The case's own program, and its functions unless it is a binary.
fn build(
    case: &Case,
    scenario: &Scenario,
    engine: &Engine,
    max_steps: u64,
) -> Result<(Option<Chain>, Program), Error> {
    Ok(match (launch::command(scenario, case)?, &scenario.binary) {
        (Some(command), _) => (None, launch::program(&command, scenario, case)?),
        (None, Some(path)) => (None, load(case, scenario, path)?),
        (None, None) => {
            let chain = scenario.chain(case.name(), case.target())?;
            let mut program = codegen::compile(&chain, engine)?;
            for signal in &scenario.signals {
                crate::evaluate::check_handler(&chain, engine, &signal.handler)?;
            }
            program.prediction = Some(predict(&chain, engine, max_steps.max(limits::STEPS_RUN))?);
            (Some(chain), program)
        }
    })
}

pub(super) fn engine_file(
    scenario: &Scenario,
    selected: Option<&Document>,
) -> Result<Document, Error> {
    match (selected, &scenario.engine) {
        (Some(selected), _) => Ok(selected.clone()),
        (None, Some(named)) => Document::find_from(Shelf::Engines, named, &named.origin),
        // A binary has no JIT frames for an engine to describe.
        (None, None) if scenario.is_binary() => {
            Document::from_text(Shelf::Engines, Path::new("none"), "frames: {}")
        }
        (None, None) => Document::find(Shelf::Engines, Scenario::DEFAULT_ENGINE),
    }
}

fn load(case: &Case, scenario: &Scenario, path: &Located<String>) -> Result<Program, Error> {
    if let Some((_, function)) = scenario.functions.first() {
        return Err(Error::at(
            &function.origin,
            "a scenario has `functions` or a `binary`, not both",
        ));
    }
    let entry = scenario.entry.as_ref();
    let loaded =
        open_binary(path)?.load(case.target().arch, entry.map(|e| e.as_str()), &scenario.args);
    let mut program = loaded.map_err(|error| {
        let origin = match (&error, entry) {
            (LoadError::NoSuchEntry { .. } | LoadError::AmbiguousEntry { .. }, Some(e)) => {
                &e.origin
            }
            (LoadError::TooManyArguments { .. }, _) => &scenario.args.origin,
            _ => &path.origin,
        };
        Error::at(origin, format!("{path}: {error}"))
    })?;
    program.name = case.name().into();
    program.signs_pointers |= scenario.pac && case.target().arch == unwind_core::Arch::Aarch64;
    Ok(program)
}
