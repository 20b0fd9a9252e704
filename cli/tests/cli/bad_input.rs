//! Bad input gets exit status 2 and a message that names the cause.

use crate::{LATE, Sandbox};

#[test]
fn each_mistake_is_named() {
    let sandbox = Sandbox::with_faults();
    sandbox.write("empty/.keep", "");
    sandbox.write("two/a.yaml", LATE);
    sandbox.write("two/b.yaml", LATE);
    sandbox.write("typo.yaml", "functions:\n  main: { body: [call: mian] }\n");
    sandbox.write("cut.elf", &std::fs::read(sandbox.path("late.elf")).unwrap()[..100]);
    sandbox.write("engine.yaml", "extends: ideal\n");
    sandbox.write("later.json", r#"{ "version": 2, "runs": [] }"#);
    for (arguments, cause) in [
        ("check absent.yaml", "cannot read `absent.yaml`"),
        ("check empty", "holds no scenario or binary"),
        ("check typo.yaml", "typo.yaml:2:"),
        ("check cut.elf --entry top", "cut.elf"),
        ("check late.elf", "--entry"),
        ("check late.elf --entry tpo", "tpo"),
        ("check late.elf --entry top --arch aarch64", "x86_64"),
        ("check late.elf --entry top --arg one", "--arg"),
        ("check late.elf --entry top --unwinder jit", "a binary has none"),
        ("check engine.yaml", "is an engine, not a scenario"),
        ("check late.yaml --arch mips", "unknown architecture `mips`"),
        ("check late.yaml --sampler perf", "unknown sampler `perf`"),
        ("check late.yaml --unwinder dwraf", "did you mean `dwarf`?"),
        ("check late.yaml --engine idael", "did you mean `ideal`?"),
        ("check late.yaml --only laef", "did you mean `leaf`?"),
        ("check late.yaml --jobs 0", "--jobs"),
        ("check late.yaml --like dwarf", "--unwinder-cmd"),
        ("check late.yaml --unwinder-cmd ./absent", "cannot run `./absent`"),
        ("check late.yaml --unwinder-cmd true --unwinder-cmd true", "two unwinders"),
        ("check late.yaml --unwinder-cmd true --unwinder-timeout nan", "expected a number"),
        ("check late.yaml --html absent/page.html", "cannot write `absent/page.html`"),
        ("explain two", "`two` is a folder"),
        ("show late.yaml --function laef", "did you mean `leaf`?"),
        ("show late.yaml --source", "unknown built-in scenario or engine"),
        ("diff absent.json later.json", "cannot read `absent.json`"),
        ("diff late.yaml late.yaml", "not a Stepwind report"),
        ("diff later.json later.json", "its version is 2"),
        ("new late.yaml", "cannot create `late.yaml`"),
        ("new two", "it is a folder"),
    ] {
        println!("{arguments}");
        sandbox.run(&format!("stepwind {arguments}")).refuses(cause);
    }
    assert_eq!(std::fs::read_to_string(sandbox.path("late.yaml")).unwrap(), LATE);
}

#[test]
fn one_bad_file_does_not_stop_the_others() {
    let sandbox = Sandbox::new();
    sandbox.write("all/bad.yaml", "functions: [");
    sandbox.write("all/good.yaml", LATE);
    let outcome = sandbox.run("stepwind check all --arch aarch64 --format json");
    let outcome = outcome.refuses("bad.yaml");
    assert_eq!(outcome.fields(&["name", "as_expected"]), ["bad false", "good true"]);
    sandbox.run("stepwind check all").refuses("bad.yaml").prints("FAIL good");
}
