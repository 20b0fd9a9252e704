//! Steps and engines that make no sense get an error that says why.

use crate::case;

#[track_caller]
fn assert_refused(text: &str, cause: &str) {
    let error = case(text).compile().err().expect("the scenario is refused");
    assert!(error.message().contains(cause), "`{cause}` is not in: {error}");
    assert!(error.to_string().contains("yaml:"), "no place is given: {error}");
}

#[test]
fn a_step_that_makes_no_sense_is_named() {
    let others =
        "f: { kind: ion }, n: {}, i: { kind: interpreter }, g: { kind: baseline, body: [yield] }";
    for (kind, body, cause) in [
        ("native", "osr: ion", "only a script can take the step `osr`"),
        ("native", "bailout", "only a script can take the step `bailout`"),
        ("native", "yield", "only a script can take the step `yield`"),
        ("interpreter", "tail-call: f", "an interpreter in C++ cannot take a `tail-call` step"),
        ("ion", "tail-call: n", "cannot make a tail call to `exit`"),
        ("ion", "label: { name: A, body: [] }", "only a native function can take a `label` step"),
        ("ion", "suppress: []", "only a native function can take a `suppress` step"),
        ("native", "try: { body: [tail-call: n] }", "`tail-call` cannot leave from inside `try`"),
        ("native-leaf", "call: n", "makes a call, which needs a frame"),
        ("baseline", "osr: native", "`native` runs no scripts"),
        ("baseline", "osr: ino", "unknown kind `ino`"),
        ("native", "call: g", "can only be entered by `resume`"),
        ("native", "resume: n", "`resume` needs a script"),
        ("native", "invalidate: n", "`invalidate` needs a script"),
        ("native", "discard: i", "`discard` needs compiled code"),
        ("native", "call: { function: f, as: getter }", "unknown kind of call `getter`"),
        ("rectifier", "", "is glue, which the engine adds by itself"),
        ("ion", "yield", "a generator cannot be the entry"),
    ] {
        assert_refused(
            &format!("functions: {{ main: {{ kind: {kind}, body: [{body}] }}, {others} }}"),
            cause,
        );
    }
}

#[test]
fn a_label_needs_an_engine_that_records_it() {
    let text = "engine: native\nfunctions: { main: { body: [label: { name: A, body: [] }] } }";
    assert_refused(text, "no unwinder could see this label");
}

#[test]
fn code_can_be_reused_only_once_and_after_a_discard() {
    let reusing = |steps: &str, more: &str| {
        format!(
            "functions: {{ main: {{ body: [{steps}] }}, a: {{ kind: ion }}, b: {{ kind: ion, reuses: a }}{more} }}"
        )
    };
    assert_refused(&reusing("", ""), "is never discarded");
    assert_refused(&reusing("discard: a", ", c: { kind: ion, reuses: a }"), "is already reused");
    assert_refused(
        &reusing("discard: a, discard: c", ", c: { kind: ion, reuses: c }"),
        "both before and after",
    );
}

#[test]
fn inlining_that_explodes_is_refused() {
    let function =
        |n| format!("  f{n}: {{ kind: ion, body: [inline: f{0}, inline: f{0}] }}\n", n + 1);
    let functions: String = (0..40).map(function).collect();
    assert_refused(
        &format!("entry: f0\nfunctions:\n{functions}  f40: {{ kind: ion }}"),
        "inlines too much",
    );
}

#[test]
fn an_engine_that_cannot_be_built_is_refused() {
    for (change, cause) in [
        ("frames: null", "the engine has no kind `native`"),
        ("frames: { ion: { slots: [saved-fp] } }", "has no `return-address` slot"),
        ("frames: { ion: { slots: [this, arguments, return-address] } }", "must be the first slot"),
        (
            "frames: { exit: { slots: [return-address, saved-pf] } }",
            "unknown slot or register `saved-pf`",
        ),
        (
            "frames: { exit: { slots: [return-address, saved-fp, rax] } }",
            "unknown callee-saved register `rax`",
        ),
        ("frames: { exit: { slots: [return-address, saved-fp, rbp] } }", "is in the frame twice"),
        ("frames: { exit: { slots: [return-address] } }", "has no slot `saved-fp`"),
        ("frames: { exit: { slots: [saved-fp, return-address] } }", "it needs `header-by: callee`"),
        (
            "frames: { ion: { slots: [descriptor, return-address, saved-fp] } }",
            "their headers differ",
        ),
        ("frames: { ion: { bails-out-to: ion } }", "neither inlines nor bails out"),
        ("frames: { ion: { frame-pointer: null } }", "give them the same `address`"),
        ("frames: { ion: { entered-by: jump } }", "only glue is entered by a jump"),
        ("frames: { native: { clobbers: [r12] } }", "needs a slot that saves `r12`"),
        ("frames: { ion: { type: 16 } }", "has no type that fits"),
        (
            "frames: { rectifier: { slots: [arguments, return-address, saved-fp] } }",
            "needs a `descriptor` in `rectifier`",
        ),
        ("frames: { rectifier: { frame-pointer: null } }", "cannot get from"),
        (
            "frames: { ion: { enter: [set: { last-frame: frame }] } }",
            "unknown field of the state `last-frame`",
        ),
        (
            "frames: { ion: { enter: [set: { previous: activation }] } }",
            "has no meaning in this hook",
        ),
        ("frames: { native: { keeps-value-in: r12 } }", "can keep its value there"),
        ("state: { activation: [inherit, previous] }", "`previous` is in the record twice"),
        ("descriptor: { size: [3, 9] }", "is not a free range"),
        ("registers: { frame: rsi }", "`rsi` is not callee-saved on linux"),
        ("registers: { stack: r12 }", "only aarch64 can have a second stack pointer"),
        ("calls: [{ from: native, to: script }, inherit]", "needs an entry frame"),
        ("calls: [{ from: native, to: iron }, inherit]", "unknown kind of function `iron`"),
        ("calls: [{ from: native, to: ion, via: [baseline] }]", "so it is not glue"),
        (
            "calls: [{ from: native, to: native }]",
            "has no rule in `calls` from `native` to `baseline`",
        ),
    ] {
        assert_refused(&format!("extends: rectifier\noverride: {{ {change} }}"), cause);
    }
}

#[test]
fn jit_code_may_not_take_a_register_that_its_entry_frame_does_not_save() {
    for (change, cause) in [
        ("frames: { ion: { clobbers: [x19] } }", "`entry`, so it needs a slot that saves `x19`"),
        ("registers: { stack: x28 }", "`entry`, so it needs a slot that saves `x28`"),
    ] {
        let text =
            format!("extends: rectifier\narch: aarch64\nengine: ideal\noverride: {{ {change} }}");
        assert_refused(&text, cause);
    }
    assert_refused(
        "extends: rectifier\narch: aarch64\noverride: { frames: { ion: { clobbers: [x28] } } }",
        "is the stack pointer of JIT code",
    );
}

/// Each is refused in the `override`, on the scenario's second line, whatever the scenario calls.
#[test]
fn an_engine_that_cannot_work_is_refused_at_its_place() {
    let wrapper = |slots: &str, rest: &str| {
        format!(
            "frames: {{ native-wrapper: {{ slots: [return-address, saved-fp, {slots}], {rest} }} }}"
        )
    };
    let exit = |rest: &str| format!("frames: {{ native-wrapper: {{ {rest} }} }}");
    for (change, cause) in [
        (
            wrapper("a: unset", "leave: [set: { last-java-sp: a }]"),
            "reads the slot `a` of `native-wrapper` before it is stored",
        ),
        (wrapper("a: b, b: sp", ""), "reads the slot `b` of `native-wrapper` before it is stored"),
        (wrapper("a: 0", "enter: [set: { last-java-sp: a }]"), "that slot lies lower"),
        (wrapper("a: unset", "enter: [add: { a: 1 }]"), "before it is stored"),
        (wrapper("a: sp, a: 0", ""), "is in the frame twice"),
        (wrapper("a: caller-ps", ""), "did you mean `caller-sp`"),
        (exit("leave: [set: { saved-fp: 0 }]"), "no hook may store there"),
        (exit("leave: [call-runtime: []]"), "only `bailout.start` and `bailout.finish`"),
        (exit("shared: true"), "is shared, so it needs a `callee-token`"),
        (exit("one-frame: true"), "needs `role: interpreter`"),
        (
            "frames: { c2i: { slots: [return-address, saved-fp] } }".into(),
            "is an adapter, so its slots",
        ),
        ("frames: { c2i: { enter: [toggle] } }".into(), "cannot have hooks"),
        (
            "frames: { c1: { code-table: entry, address: saved-fp } }".into(),
            "which needs a `frame-pointer`, or `code-table: frame-size`",
        ),
        ("frames: { call-stub: { code-table: none } }".into(), "needs a `code-table` entry"),
        ("frames: { c1: { catches-in: interpreted } }".into(), "neither inlines nor bails out"),
        (
            "calls: [{ from: c1, to: native, via: [i2c] }, inherit]".into(),
            "an adapter jumps to JIT code",
        ),
        ("bailout: { start: [call-runtime: [c1]] }".into(), "no glue that can call C++"),
        ("registers: { caller-sp: rbp }".into(), "already a frame or stack pointer"),
        (
            "walk: { anchor: { pc: last-java-cp } }".into(),
            "unknown field of the state `last-java-cp`",
        ),
        ("walk: { anchor: { pc: null } }".into(), "an anchor is either"),
        ("walk: { ends-at: end }, state: { runtime: [inherit, end] }".into(), "no hook stores it"),
        ("walk: { start: [last-frame] }".into(), "needs the field `last-profiling-frame`"),
        ("walk: { start: [] }".into(), "`start` is empty"),
        ("frames: { c2i: { slots: [x: sp, return-address] } }".into(), "slots that it stores"),
        ("frames: { c1: { slots: [inherit, x: unset] } }, bailout: { start: [set: { last-java-sp: x }] }".into(), "before it is stored"),
        ("calls: [{ from: c2, to: interpreted }, inherit]".into(), "`c2` has one size"),
        ("walk: { named-by: method }".into(), "no kind has a slot `method: code`"),
    ] {
        let text = format!("extends: hotspot-anchor\noverride: {{ {change} }}");
        let error = case(&text).compile().err().unwrap_or_else(|| panic!("{change} is taken"));
        assert!(error.to_string().contains(cause), "`{cause}` is not in: {error}");
        assert!(error.to_string().contains("test.yaml:2:"), "{error}");
    }
}

#[test]
fn a_frame_that_cannot_get_its_sp_back_is_refused() {
    assert_refused(
        "extends: hotspot-anchor\noverride: { registers: { caller-sp: null } }",
        "needs a frame pointer that survives calls",
    );
    assert_refused(
        "extends: tail-call-between-scripts\nengine: spidermonkey-descriptors",
        "a tail call from `ion` may move sp",
    );
    assert_refused(
        "extends: ion\nengine: spidermonkey-descriptors\noverride: { frames: { ion: { tail-calls: true } } }",
        "a tail call from `ion` may move sp",
    );
}
