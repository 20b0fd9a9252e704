//! The processor and the emulator agree at every stop of a program's own code.

use std::{collections::BTreeMap, ops::ControlFlow, path::Path};

use stepwind_emu::{Launch, Options, Subject, observe};
use tempfile::TempDir;
use unwind_core::{View, native::Dwarf};

use crate::command::run_in;

/// For each thread, a line for each stop: the place, `dwarf`'s verdict and the true stack.
fn own_stops(program: &Path, native: bool) -> BTreeMap<u32, Vec<String>> {
    let mut launch = Launch::new(program, [""; 0]);
    launch.native = native;
    let mut subjects = [Subject::new("dwarf", Box::new(Dwarf::default()))];
    let mut threads = BTreeMap::<_, Vec<_>>::new();
    let observed = observe(&launch.load().unwrap(), &mut subjects, &Options::default(), |stop| {
        let own = stop.process().modules.iter().find(|module| module.name == "a.out").unwrap();
        if own.range.contains(&stop.pc()) {
            // A native run knows no frame beyond the caller of `main`.
            let frames = stop.named_truth(View::Physical);
            let outer = frames
                .iter()
                .position(|it| it.name.base() == "main")
                .map_or(usize::MAX, |it| it + 2);
            let frames = frames.iter().take(outer).map(|frame| frame.name.to_string());
            let stack = if stop.is_judged() { frames.collect() } else { Vec::new() };
            let verdict = stop.judgements().next().unwrap().verdict();
            let line = format!("{:#x} {verdict} {stack:?}", stop.pc() - own.bias);
            threads.entry(stop.thread()).or_default().push(line);
        }
        ControlFlow::Continue(())
    });
    assert_eq!(observed.error, None);
    threads
}

fn agree(compiler: &str) {
    let folder = TempDir::new().unwrap();
    let program = folder.path().join("a.out");
    let fixtures = Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures"));
    run_in(fixtures, &format!("{compiler} -O2 -Wl,-z,now -o {}", program.display()));
    let [emulated, native] = [false, true].map(|native| own_stops(&program, native));
    assert!(emulated[&1].len() > 10 && emulated.keys().eq(native.keys()), "{compiler}");
    for (emulated, native) in emulated.values().zip(native.values()) {
        assert_eq!(emulated.iter().zip(native).find(|pair| pair.0 != pair.1), None, "{compiler}");
        assert_eq!(emulated.len(), native.len(), "{compiler}");
    }
}

#[test]
fn in_calls_frames_and_jumps() {
    for source in ["corpus/calls.c", "corpus/frames.c", "corpus/jumps.c", "flow/cold-landing.c"] {
        agree(&format!("gcc {source}"));
    }
}

#[test]
fn in_signal_handlers_and_threads() {
    for source in
        ["flow/first-instruction.c", "flow/signal-stack.c", "flow/null-call.c", "native/threads.c"]
    {
        agree(&format!("gcc {source}"));
    }
}

#[test]
fn on_second_stacks() {
    for source in [
        "contexts.c",
        "contexts.c -DINSIDE",
        "fiber.c -DBROKEN",
        "system-stack.c",
        "one-way.c",
        "new-tenant.c",
    ] {
        agree(&format!("gcc flow/{source}"));
    }
}

#[test]
fn in_frames_that_are_built_by_hand() {
    for source in ["hand-built.c", "return-probe.c"] {
        agree(&format!("gcc flow/{source}"));
    }
}

#[test]
fn in_an_exception() {
    agree("g++ programs/throw.cc programs/main.c");
}
