//! The manual's transcripts and flags stay true, and its links work.

use std::{fs, path::Path};

use crate::{Outcome, Sandbox};

const MANUAL: &str = include_str!("../../../docs/cli.md");

#[test]
fn each_transcript_is_what_its_command_prints() {
    let tutorial = include_str!("../../../docs/first-scenario.md");
    for page in [MANUAL, tutorial, include_str!("../../../docs/warnings.md")] {
        let sandbox = Sandbox::with_faults();
        // A whole file starts with a comment that names it.
        for (name, text) in blocks(page, "```yaml\n# ") {
            sandbox.write(name, format!("# {name}\n{text}"));
        }
        let transcripts = blocks(page, "```console\n$ ");
        assert!(!transcripts.is_empty());
        for (command, shown) in transcripts {
            let Outcome { out, err, .. } = sandbox.run(command);
            assert!(
                is_abridged(shown, &(err.clone() + &out)),
                "`{command}` now prints:\n{err}{out}"
            );
        }
    }
}

/// Each block of YAML adds to the file, and each command passes unless it says that it fails.
#[test]
fn the_engine_of_the_how_to_grows_as_it_says() {
    let (sandbox, mut engine, mut failures) = (Sandbox::new(), String::new(), 0);
    for block in include_str!("../../../docs/describe-a-jit.md").split("```").skip(1).step_by(2) {
        match block.split_once('\n').unwrap() {
            ("yaml", more) => {
                engine += more;
                sandbox.write("toy.yaml", &engine);
            }
            (_, commands) => {
                for line in commands.lines() {
                    let command = line.strip_suffix("    # fails");
                    sandbox.run(command.unwrap_or(line)).exits(command.is_some().into());
                    failures += usize::from(command.is_some());
                }
            }
        }
    }
    assert_eq!(failures, 1);
}

/// The rest of the first line, and the other lines, of each block that starts so.
fn blocks<'a>(page: &'a str, start: &str) -> Vec<(&'a str, &'a str)> {
    let blocks = page.split(start).skip(1).filter_map(|rest| rest.split("```").next());
    blocks.filter_map(|block| block.split_once('\n')).collect()
}

/// Whether `shown` is `printed`, but for what `[...]` leaves out.
fn is_abridged(shown: &str, printed: &str) -> bool {
    let (parts, printed): (Vec<_>, _) = (shown.split("[...]").map(words).collect(), words(printed));
    let [first, middle @ .., last] = &parts[..] else { return parts[0] == printed };
    let rest = printed.strip_prefix(first);
    let rest = middle.iter().fold(rest, |rest, part| Some(rest?.split_once(part)?.1));
    rest.is_some_and(|rest| rest.ends_with(last))
}

/// Where the stack and the root are mapped is no promise of the manual's.
fn words(text: &str) -> String {
    text.split_whitespace().filter(|word| !word.starts_with("0x7ff")).collect::<Vec<_>>().join(" ")
}

#[test]
fn every_flag_of_these_commands_is_described() {
    for command in ["check", "explain", "show", "new"] {
        let help = Sandbox::new().run(&format!("stepwind {command} --help")).exits(0).out;
        let words = help.split(|character: char| !character.is_alphanumeric() && character != '-');
        for flag in words.filter(|word| word.starts_with("--") && *word != "--help") {
            assert!(MANUAL.contains(flag), "{command} {flag}");
        }
    }
}

#[test]
fn every_command_is_in_the_first_table() {
    let help = Sandbox::new().run("stepwind --help").exits(0).out;
    let listed = help.split_once("Commands:\n").unwrap().1.split("\n\n").next().unwrap();
    let table = MANUAL.split("\n\n").nth(1).unwrap();
    let described: Vec<_> = table.lines().filter_map(|row| row.split('`').nth(1)).collect();
    // A description that wraps is indented further.
    let names = listed.lines().filter_map(|line| line[2..].split(' ').next());
    for name in names.filter(|name| !["", "help"].contains(name)) {
        assert!(described.iter().any(|usage| usage.split(' ').next() == Some(name)), "{name}");
    }
}

#[test]
fn every_link_between_pages_leads_somewhere() {
    let docs = Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs");
    let pages = fs::read_dir(&docs).unwrap().map(|entry| entry.unwrap().path());
    let pages = pages.filter(|path| path.extension().is_some_and(|ending| ending == "md"));
    for page in pages.chain([docs.join("../README.md")]) {
        let text = fs::read_to_string(&page).unwrap();
        let links = text.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let leads = target.exists() && (heading.is_empty() || has_anchor(&target, heading));
            assert!(leads, "{}: {link}", page.display());
        }
    }
}

fn has_anchor(page: &Path, anchor: &str) -> bool {
    let text = fs::read_to_string(page).unwrap();
    text.lines().filter_map(|line| line.strip_prefix('#')).any(|heading| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.chars().filter(|&c| c.is_alphanumeric() || c == '-').eq(anchor.chars())
    })
}

#[test]
fn the_stated_limit_on_stops_is_the_default() {
    let stated = format!("The default is {} and", stepwind_emu::Options::DEFAULT_MAX_STOPS);
    assert!(MANUAL.replace(',', "").contains(&stated));
}
