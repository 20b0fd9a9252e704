//! Gives a scenario's code SFrame tables, where they are wanted.

use stepwind_emu::Program;
use unwind_core::Os;

use super::Selection;
use crate::{
    Error,
    assembler::sframe::{self, Version},
    registry,
    schema::Scenario,
    yaml::{Node, Target},
};

/// The version that the scenario states, or else the latest if an unwinder is to read it.
pub(super) fn version(
    scenario: &Scenario,
    selection: &Selection,
    instances: &Node,
    Target { os, .. }: Target,
) -> Result<Option<Version>, Error> {
    let version = match &scenario.sframe {
        Some(stated) if scenario.is_binary() => {
            let message = "`sframe` is for `functions`: a binary has its own tables";
            return Err(Error::at(&stated.origin, message));
        }
        Some(stated) => {
            let message = "the version of SFrame must be `1`, `2`, `2-pcrel` or `3`";
            Some(Version::named(&stated.value).ok_or_else(|| Error::at(&stated.origin, message))?)
        }
        None => {
            let models = selection.plugins.iter().filter_map(|plugin| plugin.like.as_ref());
            let expected = scenario.expect.keys().map(|name| &name.value);
            let mut names = expected.chain(&selection.unwinders).chain(models);
            names.any(|name| registry::reads_sframe(instances, name, os)).then_some(Version::Three)
        }
    };
    Ok(version.filter(|_| os == Os::Linux))
}

/// Adds a section to every module that the program will ever have.
pub(crate) fn add(version: Option<Version>, program: &mut Program) {
    let Some(version) = version else { return };
    let later = program.revisions.iter_mut().flat_map(|revision| &mut revision.modules);
    for module in program.process.modules.iter_mut().chain(later) {
        if let Some(end) = sframe::append(program.process.arch, version, &mut module.sections) {
            module.range.end = end;
        }
    }
}
