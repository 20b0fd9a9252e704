//! Colour, pipes and terminals.

use std::{fs::File, process::Stdio};

use crate::{LATE, Outcome, Sandbox};

const CHECK: &str = "stepwind check late.elf --entry top";

#[test]
fn colour_obeys_pipes_and_the_environment() {
    let sandbox = Sandbox::with_faults();
    let is_coloured = |line: &str, variables: &[&str]| {
        let variables = variables.iter().map(|name| (name, "1"));
        Outcome::of(sandbox.command(line).envs(variables)).exits(1).out.contains('\x1b')
    };
    assert!(!is_coloured(CHECK, &[]));
    assert!(is_coloured(CHECK, &["CLICOLOR_FORCE"]));
    assert!(!is_coloured(CHECK, &["CLICOLOR_FORCE", "NO_COLOR"]));
    assert!(!is_coloured(&format!("{CHECK} --format junit"), &["CLICOLOR_FORCE"]));
}

#[test]
fn a_closed_pipe_is_quiet_and_keeps_the_exit_status() {
    let sandbox = Sandbox::with_faults();
    let closed = || Stdio::from(std::io::pipe().unwrap().1);
    for (line, status) in [(CHECK, 1), ("stepwind list", 0), ("stepwind schema", 0)] {
        assert_eq!(Outcome::of(sandbox.command(line).stdout(closed())).exits(status).err, "");
    }
    Outcome::of(sandbox.command("stepwind check absent").stderr(closed())).exits(2);
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error() {
    let full = File::options().write(true).open("/dev/full").unwrap();
    let outcome = Outcome::of(Sandbox::new().command("stepwind schema").stdout(full));
    outcome.refuses("cannot write the output");
}

#[test]
fn a_file_name_cannot_drive_the_terminal() {
    let sandbox = Sandbox::new();
    sandbox.write("all/\x1b]0;a\x07.yaml", LATE);
    sandbox.write("all/\x1b]0;b\x07.yaml", "functions: [");
    let outcome = Outcome::of(sandbox.command("stepwind check all").env("CLICOLOR_FORCE", "1"));
    let outcome = outcome.refuses(r"\u{1b}]0;b").prints(r"\u{1b}]0;a");
    assert!(![outcome.out, outcome.err].concat().contains("\x1b]"));
}
