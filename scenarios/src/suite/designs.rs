//! The engines that a suite uses.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use stepwind_emu::report::Design;

use super::{Case, Suite, compiled::engine_file};
use crate::{engine::design, schema::Scenario, yaml::Target};

impl Suite {
    /// The layouts of each engine that its scenarios use, on each of their targets. An engine that
    /// does not load is left out, since the cases that use it say why.
    pub fn designs(&self) -> Vec<Design> {
        let mut users = IndexMap::<_, (Scenario, Vec<&Case>)>::new();
        for case in &self.cases {
            if let Some(scenario) = case.scenario().ok().filter(|it| !it.is_binary()) {
                let key = reference(&scenario, case);
                users.entry(key).or_insert((scenario, Vec::new())).1.push(case);
            }
        }
        let mut designs: Vec<(Design, Vec<String>)> = Vec::new();
        for (scenario, cases) in users.values() {
            let (target, selection) = (cases[0].target(), &cases[0].selection);
            let file = engine_file(scenario, selection.engine.as_ref());
            let Ok(new) = file.and_then(|file| design(file.name(), &file.tree(target)?, target))
            else {
                continue;
            };
            let index = designs.iter().position(|(old, _)| *old == new).unwrap_or_else(|| {
                designs.push((new, Vec::new()));
                designs.len() - 1
            });
            designs[index].1.extend(cases.iter().map(|case| case.name().to_owned()));
        }
        // Two files in different folders may have one name.
        let mut namesakes = IndexMap::<_, usize>::new();
        let finish = |(mut design, programs): (Design, _)| {
            let count = namesakes.entry((design.name.clone(), design.arch, design.os)).or_default();
            *count += 1;
            if *count > 1 {
                design.name = format!("{}-{count}", design.name);
            }
            design.programs = programs;
            design
        };
        designs.into_iter().map(finish).collect()
    }
}

/// Cases that agree in this have one engine.
fn reference(scenario: &Scenario, case: &Case) -> (Option<(String, Option<PathBuf>)>, Target) {
    let named = scenario.engine.as_ref().map(|name| {
        let folder = name.origin.source().and_then(|source| source.path.parent());
        (name.value.clone(), folder.map(Path::to_owned))
    });
    (named, case.target())
}
