//! What the generated code does, watched stop by stop.

use std::ops::ControlFlow;

use stepwind_emu::{Program, Stop, observe};
use unwind_core::{Arch, View};

use crate::case;

/// Something for each stop of a scenario at which `pick` gives one.
fn watch<T>(text: &str, mut pick: impl FnMut(&Program, &Stop<'_>) -> Option<T>) -> Vec<T> {
    let (compiled, mut picked) = (case(text).compile().unwrap(), Vec::new());
    let observed = observe(&compiled.program, &mut [], &compiled.options, |stop| {
        picked.extend(pick(&compiled.program, stop));
        ControlFlow::Continue(())
    });
    assert_eq!(observed.error, None);
    picked
}

/// The function at `pc`, and whether that is in its bookkeeping.
fn place(program: &Program, pc: u64) -> (String, bool) {
    let function = program.functions.iter().find(|function| function.range.contains(&pc)).unwrap();
    let mut regions = function.regions.iter().filter(|region| region.range.contains(&pc));
    (function.name.clone(), regions.any(|region| region.name == "bookkeeping"))
}

#[test]
fn removing_all_bookkeeping_moves_no_window() {
    let bare = "
        frames:
          interpreter: { enter: [], leave: [], before-osr: [], after-osr: [] }
          baseline-interpreter: &none { enter: [], resume: [], before-call: [] }
          baseline: *none
          ion: *none
          ion-ic: *none
          exit: *none
          activation: &neither { enter: [], leave: [] }
          wasm-exit: *neither
        label: *neither
        exit-stub: null
        bailout: null
        exceptions: null";
    let windows = |changes: &str| {
        let text =
            format!("extends: ideal-tour\nengine: spidermonkey-frame-pointers\noverride:{changes}");
        watch(&text, |program, stop| {
            let (function, is_bookkeeping) = place(program, stop.pc());
            let optional = stop.truth(View::Merged).frames().filter(|frame| frame.optional).count();
            (!is_bookkeeping).then_some((function, optional))
        })
    };
    let (with, without) = (windows(" {}"), windows(bare));
    assert!(with.iter().filter(|stop| stop.1 > 0).count() > 100);
    assert_eq!(with, without);
}

#[test]
fn pac_changes_the_bits_of_a_jit_frames_saved_return_address() {
    let saved = |pac: bool| {
        watch(&format!("extends: signed-return-addresses\npac: {pac}"), |program, stop| {
            let fp = stop.registers().get(Arch::Aarch64.frame_pointer())?;
            let is_running = stop.truth(View::Script).frames().all(|frame| !frame.optional);
            let in_body = place(program, stop.pc()).0 == "hot" && is_running;
            in_body.then(|| stop.memory().word(fp + 8).unwrap())
        })
    };
    let (plain, signed) = (saved(false), saved(true));
    assert!(!plain.is_empty() && plain.iter().all(|address| address >> 48 == 0));
    assert!(!signed.is_empty() && signed.iter().all(|address| address >> 48 != 0));
}

#[test]
fn the_real_stack_pointer_lags_behind_x28_but_never_passes_it() {
    let gaps = watch("extends: descriptors-bailout-inlined\narch: aarch64", |program, stop| {
        let in_jit =
            ["outer", "exit-stub", "bailout:outer"].contains(&place(program, stop.pc()).0.as_str());
        let x28 = stop.registers().get(Arch::Aarch64.register("x28")?)?;
        in_jit.then(|| x28.wrapping_sub(stop.sp()).cast_signed())
    });
    assert!(gaps.iter().any(|&gap| gap > 0));
    assert_eq!(gaps.iter().min(), Some(&0));
}

#[test]
fn invalidation_overwrites_the_code_and_not_the_return_address() {
    let seen = watch("extends: invalidation", |program, stop| {
        let hot = program.functions.iter().find(|function| function.name == "hot")?;
        let mut code = vec![0; (hot.range.end - hot.range.start) as usize];
        stop.memory().read(hot.range.start, &mut code).unwrap();
        let callers: Vec<_> =
            stop.truth(View::Physical).frames().skip(1).map(|frame| frame.location).collect();
        (place(program, stop.pc()).0 == "runtime::invalidate:hot").then_some((code, callers))
    });
    let (before, after) =
        (&seen[0], seen.iter().take_while(|stop| stop.1 == seen[0].1).last().unwrap());
    assert_ne!(before.0, after.0);
}

#[test]
fn invalidation_leaves_alone_the_function_that_shares_the_address() {
    for steps in ["discard: old, call: new", "call: old, discard: old, call: new"] {
        let text = format!(
            "engine: ideal
functions:
  main: {{ body: [{steps}] }}
  old: {{ kind: ion, body: [invalidate: new, call: leaf] }}
  new: {{ kind: ion, body: [invalidate: old, call: leaf], reuses: old }}
  leaf: {{}}
expect: {{ jit: exact }}"
        );
        crate::suite(&text).assert_as_expected();
    }
}
