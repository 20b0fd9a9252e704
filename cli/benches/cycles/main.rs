//! Compares both cycle models, and a plain count of instructions, with timer samples on this
//! machine. `docs/cycles.md` has the method.
//!
//!     cargo bench --bench cycles [-- --tuned | PROGRAM...]

mod estimates;
mod programs;
mod samples;

use std::{collections::BTreeMap, error::Error};

use programs::{Group, PROGRAMS, Subject};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// A weight for each function, by its module and its name.
type Weights = BTreeMap<(String, String), f64>;

const COLUMNS: [&str; 4] = ["noise", "counting", "simple", "detailed"];

fn main() -> Result<()> {
    let arguments: Vec<String> =
        std::env::args().skip(1).filter(|word| word != "--bench").collect();
    let (folder, only_tuned) = (programs::prepare()?, arguments == ["--tuned"]);
    if !arguments.is_empty() && !only_tuned {
        return arguments.iter().try_for_each(|name| {
            let subject = PROGRAMS.iter().find(|subject| subject.name == name);
            list_functions(&Measured::of(
                subject.ok_or(format!("no program is called `{name}`"))?,
                folder.path(),
            )?);
            Ok(())
        });
    }
    for group in [Group::Tuned, Group::HeldOut].into_iter().take(if only_tuned { 1 } else { 2 }) {
        let title = if group == Group::Tuned { "Tuned on" } else { "Held out" };
        println!(
            "\n{title:<12}{}  % of samples in the wrong function",
            COLUMNS.map(|it| format!("{it:>10}")).concat()
        );
        let mut all = Vec::new();
        for subject in PROGRAMS.iter().filter(|subject| subject.group == group) {
            let errors = Measured::of(subject, folder.path())?.errors();
            let target = (subject.name == "workload").then_some(0.75);
            row(subject.name, errors, subject.bottleneck, target);
            all.push(errors);
        }
        let mean = [0, 1, 2, 3].map(|i| all.iter().map(|it| it[i]).sum::<f64>() / all.len() as f64);
        row("mean", mean, "", (group == Group::HeldOut).then_some(0.5));
    }
    Ok(())
}

struct Measured {
    /// The samples of the odd runs, and of the even ones.
    halves: [Weights; 2],
    samples: Weights,
    /// By counting, by the simple model, and by the detailed one.
    estimates: [Weights; 3],
}

impl Measured {
    fn of(subject: &Subject, folder: &std::path::Path) -> Result<Self> {
        let launch = subject.launch(folder)?;
        let estimates = estimates::of(&launch)?;
        let (mut halves, mut samples) = (samples::of(&launch)?, Weights::new());
        for half in &mut halves {
            // The rest ran before `main`, or after it.
            half.retain(|function, _| estimates[0].contains_key(function));
            half.iter().for_each(|(key, count)| *samples.entry(key.clone()).or_default() += count);
        }
        Ok(Self { halves, samples, estimates })
    }

    fn errors(&self) -> [f64; 4] {
        // Two halves differ twice as much as the whole differs from the truth.
        let noise = misplaced(&self.halves[0], &self.halves[1]) / 2.0;
        let [counting, simple, detailed] =
            self.estimates.each_ref().map(|it| misplaced(it, &self.samples));
        [noise, counting, simple, detailed]
    }
}

/// In percent.
fn shares(weights: &Weights) -> impl Fn(&(String, String)) -> f64 {
    let total: f64 = weights.values().sum();
    move |function| 100.0 * weights.get(function).unwrap_or(&0.0) / total
}

/// Half the sum of the differences in each function's share, which is the sum of the surpluses.
fn misplaced(one: &Weights, other: &Weights) -> f64 {
    let (own, others) = (shares(one), shares(other));
    one.keys().map(|function| (own(function) - others(function)).max(0.0)).sum()
}

fn row(name: &str, errors: [f64; 4], note: &str, target: Option<f64>) {
    let ratio = errors[3] / errors[1];
    let verdict = target.map(|most| {
        format!(
            "detailed / counting {ratio:.2}, at most {most}{}",
            if ratio > most { "  MISSED" } else { "" }
        )
    });
    let figures = errors.map(|error| format!("{error:>10.1}")).concat();
    println!("{name:<12}{figures}  {}", verdict.as_deref().unwrap_or(note));
}

fn list_functions(Measured { samples, estimates, .. }: &Measured) {
    let columns = [samples, &estimates[0], &estimates[1], &estimates[2]].map(shares);
    let mut functions: Vec<_> = estimates[0].keys().collect();
    functions.sort_by(|a, b| columns[0](b).total_cmp(&columns[0](a)));
    println!("   samples  counting    simple  detailed  % in each function");
    for function in functions {
        let figures = columns.each_ref().map(|share| format!("{:>10.3}", share(function)));
        println!("{}  {} {}", figures.concat(), function.0, function.1);
    }
}
