//! Guest unwinders, recipes and JavaScript, as far as they need no compiler and no engine.

use std::fs;

use crate::{Outcome, Sandbox, TWO_SCRIPTS};

/// Unwinders in assembly. `top` gives the pc alone, and `spoils` first zeroes the interrupted stack's top.
const UNWINDERS: &str = "
functions:
  main: { body: [call: leaf] }
  leaf: { body: [work: 2] }
  top:
    asm:
      x86_64: |
        mov rax, [rdi + 168]
        mov [rsi], rax
        mov eax, 1
        ret
      aarch64: |
        ldr x0, [x0, #440]
        str x0, [x1]
        mov w0, #1
        ret
  spoils:
    asm:
      x86_64: |
        mov rax, [rdi + 160]
        mov qword ptr [rax], 0
        jmp top
      aarch64: |
        ldr x3, [x0, #432]
        stp xzr, xzr, [x3]
        b top
  faults:
    asm: { x86_64: 'mov eax, [8]', aarch64: \"mov x0, #8\\nldr x0, [x0]\" }
  spins:
    asm: { x86_64: jmp spins, aarch64: b spins }
";

fn judge(flags: &str) -> Outcome {
    let sandbox = Sandbox::new();
    sandbox.write("own.yaml", UNWINDERS);
    sandbox.run(&format!("stepwind check own.yaml {flags}")).exits(1)
}

#[test]
fn what_a_walk_writes_is_undone() {
    let verdicts = |function| {
        judge(&format!("--unwinder-guest {function} --unwinder dwarf --format json"))
            .runs()
            .iter()
            .map(|run| {
                (
                    run["error"].is_null(),
                    run["stops"] == run["verdicts"]["exact"],
                    run["stops"] == run["verdicts"]["truncated"],
                )
            })
            .collect::<Vec<_>>()
    };
    assert_eq!(verdicts("top"), [(true, true, false), (true, false, true)].repeat(2));
    assert_eq!(verdicts("spoils"), verdicts("top"));
}

#[test]
fn a_crash_has_a_place() {
    judge("--unwinder-guest faults --arch aarch64")
        .prints("gave up: faults+4 (`ldr x0, [x0]`) reads unmapped memory");
    judge("--unwinder-guest spins --arch x86_64").prints("is where a walk does not end");
}

#[test]
fn a_step_that_javascript_cannot_ask_for_is_refused_by_name() {
    let sandbox = Sandbox::new();
    for (function, what) in [
        ("{ kind: native, body: [tail-call: g] }", "`tail-call`"),
        ("{ kind: baseline, body: [suppress: [call: g]] }", "`suppress`"),
        ("{ asm: { x86_64: ret, aarch64: ret } }", "`asm`"),
        ("{ kind: ion, params: 49 }", "over 48 parameters in `ion`"),
        ("{ kind: native }", "a run with no script in it"),
    ] {
        let functions =
            format!("main: {{ body: [call: f] }}, f: {function}, g: {{ kind: native }}");
        sandbox.write("s.yaml", format!("functions: {{ {functions} }}"));
        let refused = sandbox.run("stepwind export s.yaml --format javascript");
        refused.refuses(&format!("JavaScript cannot ask for {what}")).refuses("s.yaml:1:");
        assert!(!sandbox.path("s.js").exists());
    }
}

#[test]
fn names_stay_names_in_a_script() {
    let sandbox = Sandbox::new();
    let functions =
        "main: { body: [call: class, call: 'a::b', call: a__b] }, class: &f { kind: baseline }";
    sandbox.write("s.yaml", format!("functions: {{ {functions}, 'a::b': *f, a__b: *f }}"));
    sandbox.run("stepwind export s.yaml --format javascript").exits(0);
    let script = fs::read_to_string(sandbox.path("s.js")).unwrap();
    assert!(script.contains(r#"var scripts = ["","class_","a__b","a__b_","next"];"#), "{script}");

    sandbox.run("stepwind export s.yaml --format javascript").exits(0);
    let edited = script + "print('my own');";
    sandbox.write("s.js", &edited);
    sandbox.run("stepwind export s.yaml --format javascript").refuses("s.js");
    assert_eq!(fs::read_to_string(sandbox.path("s.js")).unwrap(), edited);
}

#[test]
fn a_mistake_in_a_recipe_or_its_use_is_named() {
    let sandbox = Sandbox::new();
    sandbox.write("a.js", "");
    sandbox.write("mine/precious", "");
    sandbox.write("typo.yaml", "extends: libgcc\nbulid: make");
    sandbox.write("lost.yaml", "extends: libgcc\nsources: gone.c");
    sandbox.write("fails.yaml", "extends: libgcc\nbuild: echo no luck; false");
    sandbox.write("twice.yaml", "extends: libgcc\nsources: [a.js, mine/../a.js]");
    sandbox.write("waits.yaml", "functions: { main: {} }\nexpect: { libgcc: exact }");
    sandbox.write("idle.yaml", "extends: libgcc\nbuild: 'true'");
    for (words, cause) in [
        ("check native --adapter libgc", "did you mean `libgcc`?"),
        ("check native --adapter typo.yaml", "did you mean `build`?"),
        ("check native --adapter lost.yaml", "gone.c"),
        ("check native --adapter fails.yaml", "no luck"),
        ("check native --adapter idle.yaml", "it has not written $OUT"),
        ("check native --adapter spidermonkey-102", "give it to --real-engine"),
        ("check native --real-engine libgcc", "give it to --adapter"),
        ("check ion --real-engine spidermonkey-102 --unwinder jit", "no unwinder but its own"),
        ("check a.js", "only under --real-engine"),
        ("check native --adapter twice.yaml", "already has a `a.js`"),
        ("check waits.yaml", "`libgcc` runs only under --adapter"),
        ("check native --preload a.js --unwinder-guest f", "cannot preload `a.js`"),
        ("fetch libgcc", "lists no packages"),
        ("fetch libunwind --root mine", "is in the way"),
    ] {
        sandbox.run(&format!("stepwind {words}")).refuses(cause);
    }
    assert!(sandbox.path("mine/precious").exists());
}

#[test]
fn one_scenario_serves_the_model_and_the_real_engine() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "both.yaml",
        format!("{TWO_SCRIPTS}expect: {{ jit: known, spidermonkey-128: known }}"),
    );
    assert_eq!(
        sandbox.run("stepwind check both.yaml --format json").exits(0).fields(&["unwinder"]),
        ["jit"]
    );
}
