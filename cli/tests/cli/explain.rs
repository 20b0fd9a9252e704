//! `stepwind explain`.

use crate::{LATE, Sandbox};

#[test]
fn each_command_in_a_report_explains_an_unexpected_stop() {
    let sandbox = Sandbox::with_faults();
    sandbox.write("-odd/it's late.yaml", format!("{LATE}sampler: [copy, signal]"));
    sandbox.fixture("popped-slot.x86_64.elf", "popped");
    for check in [
        "stepwind check -- -odd",
        "stepwind check late.yaml --unwinder frame-pointer --os windows --engine ideal",
        "stepwind check late.elf --entry top --arg -1 --registers --only f",
        "stepwind check popped --entry top --sampler signal --sampler copy",
    ] {
        let report = sandbox.run(check).exits(1).prints("stepwind explain").out;
        for line in report.lines().filter(|line| line.contains("stepwind explain")) {
            let stop = line.rsplit(' ').next().unwrap();
            sandbox.run(line).exits(0).prints(&format!("stop {stop}: ")).prints("not expected");
        }
    }
}

#[test]
fn it_shows_the_code_the_rule_both_stacks_and_the_memory() {
    let outcome = Sandbox::with_faults().run("stepwind explain late.elf --entry top --at f+14");
    outcome
        .exits(0)
        .prints("+10 add rsp, 0x10\n > +14 test eax, eax\n +16 je f+18\n")
        .prints("> a+9 top+9 by dwarf")
        .prints("table: CFA = rsp+32, return address at CFA-8")
        .prints(" sp+16 r13 ")
        .prints(" a+9 return-address\n");
}

#[test]
fn a_place_leads_to_its_first_fault_or_else_to_its_first_stop() {
    let sandbox = Sandbox::with_faults();
    let explain = |place| sandbox.run(&format!("stepwind explain late.elf --entry top {place}"));
    explain("").prints("stop 12: f+14 ");
    explain("--at f").prints("stop 12: f+14 ");
    explain("--at f+0x10").prints("stop 13: f+16 ");
    explain("--at a").prints(": a+0 ").prints("dwarf: exact");
    explain("--stop 19").prints("stop 19: top+10 ");
    explain("--stop 20").refuses("only 20 stops");
    explain("--at f+15").refuses("no instruction that ran is at `f+15`");
    explain("--at tpo+1").refuses("did you mean `top`?");
}

#[test]
fn the_slots_of_a_jit_frame_hold_what_they_are_named_for() {
    let sandbox = Sandbox::new();
    sandbox.run("stepwind new first").exits(0);
    for arch in ["x86_64", "aarch64"] {
        let explain = format!("stepwind explain first.yaml --arch {arch} --at sin+0");
        let outcome = sandbox.run(&explain).exits(0).prints("script inner callee's callee-token");
        let outcome = outcome.prints("descriptor: from rectifier").prints("last-profiling-frame");
        let outcome = outcome.prints("0x4d callee's argument 2\n");
        let slots = |name| outcome.out.lines().filter(move |line| line.contains(name));
        let stack = |line: &&str| line.contains(" 0x");
        assert!(slots("saved-fp").count() > 3 && slots("return-address").count() > 3);
        for line in slots("saved-fp").filter(stack) {
            assert_eq!(line.matches(" sp+").count(), 2, "not a stack address: {line}");
        }
    }
}
