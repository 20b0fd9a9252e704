//! The command line that a case runs, if it runs one.

use std::{
    fs::{self, File},
    io::Read,
    path::{Path, PathBuf},
    sync::Arc,
};

use stepwind_emu::{Launch, Program, load::Format};

use super::{Case, Selection, case::open_binary};
use crate::{
    Error,
    files::Location,
    schema::Scenario,
    yaml::{Located, Origin},
};

const MAX_INPUT: u64 = 256 << 20;

/// The flags that are given, of those that only a program that is run can have.
pub(super) fn flags(selection: &Selection) -> impl Iterator<Item = &'static str> {
    let flags = [
        ("root", selection.root.is_some()),
        ("env", !selection.env.is_empty()),
        ("stdin", selection.stdin.is_some()),
        ("stdout", selection.stdout.is_some()),
        ("expect-exit", selection.expect_exit.is_some()),
        ("from", selection.from.is_some()),
        ("native", selection.native),
    ];
    flags.into_iter().filter_map(|(name, is_given)| is_given.then_some(name))
}

/// The first of the keys, or else of the flags, that only a program that is run can have.
fn first_setting(scenario: &Scenario, selection: &Selection) -> Option<(String, Origin)> {
    let origin = |key: &Option<Located<String>>| key.as_ref().map(|key| key.origin.clone());
    let keys = [
        ("root", origin(&scenario.root)),
        ("env", (!scenario.env.is_empty()).then(|| scenario.env.origin.clone())),
        ("stdin", origin(&scenario.stdin)),
        ("stdout", origin(&scenario.stdout)),
        ("expect-exit", scenario.expect_exit.as_ref().map(|key| key.origin.clone())),
        ("from", origin(&scenario.from)),
    ];
    let key = keys.into_iter().find_map(|(name, origin)| Some((name.into(), origin?)));
    let is_own = |flag: &&str| !(selection.needs_process() && ["root", "env"].contains(flag));
    key.or_else(|| {
        flags(selection).find(is_own).map(|name| (format!("--{name}"), Origin::default()))
    })
}

/// The words of the scenario's `run`. A `binary` with no `entry` is run too, if it is dynamically
/// linked or is given what only a run can have.
pub(super) fn command(
    scenario: &Scenario,
    case: &Case,
) -> Result<Option<Located<Vec<String>>>, Error> {
    let setting = first_setting(scenario, &case.selection);
    let command = match (&scenario.run, &scenario.binary) {
        (Some(run), None) if scenario.functions.is_empty() => Some(run.clone()),
        (Some(run), _) => {
            return Err(Error::at(
                &run.origin,
                "a scenario has only one of `functions`, `binary` and `run`",
            ));
        }
        (None, Some(path)) if scenario.entry.is_none() && scenario.functions.is_empty() => {
            let binary = open_binary(path)?;
            let is_run =
                binary.has_interpreter() || setting.is_some() && binary.format() == Format::Elf;
            is_run.then(|| Located { value: vec![path.value.clone()], origin: path.origin.clone() })
        }
        _ => None,
    };
    match (&command, &scenario.entry, setting) {
        (Some(_), Some(entry), _) => {
            let message = "a program that is run starts by itself, and has no entry: --from chooses what to judge";
            Err(Error::at(&entry.origin, message))
        }
        (Some(_), ..) if !scenario.args.is_empty() => {
            let message = "integer arguments are for an entry: a program that is run takes words after its name";
            Err(Error::at(&scenario.args.origin, message))
        }
        (None, _, Some((name, origin))) if case.was_named() || !name.starts_with('-') => {
            Err(Error::at(
                &origin,
                format!("`{name}` is for a program that is run, with --run or `run`"),
            ))
        }
        _ => Ok(command),
    }
}

/// A flag's path, or else a key's.
pub(super) fn path(
    flag: &Option<PathBuf>,
    key: &Option<Located<String>>,
) -> Option<Located<PathBuf>> {
    let beside = |key: &Located<String>| Located {
        value: Location::beside(&key.origin, Path::new(key.as_str())).path,
        origin: key.origin.clone(),
    };
    flag.clone().map(Located::from).or_else(|| key.as_ref().map(beside))
}

/// The program, with all that decides which file it is.
pub(super) fn find(
    command: &Located<Vec<String>>,
    scenario: &Scenario,
    selection: &Selection,
) -> Result<Launch, Error> {
    let Some((program, arguments)) =
        command.split_first().filter(|(program, _)| !program.is_empty())
    else {
        return Err(Error::at(&command.origin, "there is no program to run"));
    };
    let mut launch = Launch::new(program, arguments);
    launch.folder = Some(Location::beside(&command.origin, Path::new(".")).path);
    launch.root = path(&selection.root, &scenario.root).map(|root| root.value);
    Ok(launch)
}

pub(super) fn load(launch: &Launch, origin: &Origin) -> Result<Program, Error> {
    launch
        .load()
        .map_err(|error| Error::at(origin, format!("{}: {error}", launch.program.display())))
}

pub(super) fn program(
    command: &Located<Vec<String>>,
    scenario: &Scenario,
    case: &Case,
) -> Result<Program, Error> {
    let selection = &case.selection;
    let mut launch = find(command, scenario, selection)?;
    // Of two values for one name, programs disagree about which counts.
    let variables: Vec<_> = scenario.env.iter().chain(&selection.env).collect();
    let name = |variable: &str| variable.split('=').next().map(String::from);
    for (index, variable) in variables.iter().enumerate() {
        if variables[index + 1..].iter().all(|later| name(later) != name(variable)) {
            launch.environment.push(variable.into());
        }
    }
    launch.expect_exit =
        selection.expect_exit.or(scenario.expect_exit.as_deref().copied()).unwrap_or(0);
    if selection.native && !case.was_named() {
        let message = "--native really runs a program, so it takes only one that is named, and none from a folder";
        return Err(Error::at(&command.origin, message));
    }
    launch.native = selection.native;
    launch.marks_scripts = selection.has_script_guest();
    launch.from = selection.from.clone().or(scenario.from.as_deref().cloned());
    launch.stdout = path(&selection.stdout, &scenario.stdout).map(|path| path.value);
    scenario.stdout.iter().filter(|_| selection.stdout.is_none()).try_for_each(check_output_key)?;
    if let Some(input) = path(&selection.stdin, &scenario.stdin) {
        let real = |path: &Path| fs::canonicalize(path).ok().filter(|path| path.is_file());
        if real(&input).is_some_and(|input| Some(input) == launch.stdout.as_deref().and_then(real))
        {
            return Err(Error::at(
                &input.origin,
                "the output would replace the input: they are one file",
            ));
        }
        launch.input = case.stdin.get_or_init(|| read_input(&input)).clone()?;
    }
    let mut program = load(&launch, &command.origin)?;
    program.name = case.name().into();
    Ok(program)
}

/// A scenario may come from anyone, so it writes only beneath its own folder, and over no scenario.
fn check_output_key(key: &Located<String>) -> Result<(), Error> {
    let beside = |path: &str| Location::beside(&key.origin, Path::new(path)).path;
    let file = std::path::absolute(beside(key)).unwrap_or_default();
    let folders = file
        .parent()
        .and_then(|parent| fs::canonicalize(parent).ok())
        .zip(fs::canonicalize(beside(".")).ok());
    let fault = if file.is_symlink() || folders.is_some_and(|(its, own)| !its.starts_with(own)) {
        "a scenario saves output only inside its own folder, and through no link: see --stdout"
    } else if file
        .extension()
        .is_some_and(|it| it.eq_ignore_ascii_case("yaml") || it.eq_ignore_ascii_case("yml"))
    {
        "the output would take the name of a scenario or an engine"
    } else {
        return Ok(());
    };
    Err(Error::at(&key.origin, fault))
}

/// As UTF-8, however it was saved.
pub(super) fn read_script(path: &Path) -> Result<String, Error> {
    Ok(encoding_rs::UTF_8.decode(&read_input(&path.to_owned().into())?).0.into_owned())
}

fn read_input(path: &Located<PathBuf>) -> Result<Arc<[u8]>, Error> {
    let mut bytes = Vec::new();
    let read =
        File::open(&path.value).and_then(|file| file.take(MAX_INPUT + 1).read_to_end(&mut bytes));
    match read.map_err(|cause| Error::unreadable(path, &cause).or_at(&path.origin))? as u64 {
        0..=MAX_INPUT => Ok(bytes.into()),
        _ => {
            let message = format!(
                "`{}` is over the limit of {} MiB of input",
                path.display(),
                MAX_INPUT >> 20
            );
            Err(Error::at(&path.origin, message))
        }
    }
}
