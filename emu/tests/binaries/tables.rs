//! Tables that use the newer parts of their formats.

use stepwind_emu::{Options, Sampler, report::TableDiagnosis};
use unwind_core::native::Windows;

use crate::fixture::load;
use crate::judge::{natively, sites, with};

fn inexact(file: &str, entry: &str, argument: u64) -> Vec<String> {
    sites(&natively(&load(file, Some(entry), &[argument]).unwrap()[0], Sampler::Suspend))
}

#[test]
fn windows_goes_by_a_list_of_epilogues_and_not_by_the_code() {
    let file = "listed-epilogues.x86_64.dll";
    assert_eq!([0, 1].map(|path| inexact(file, "listed", path)), [[""; 0]; 2]);
    assert_eq!(inexact(file, "unlisted", 0), ["unlisted+9", "unlisted+10"]);
}

#[test]
fn cookie_helpers_move_their_callers_stack_and_only_the_misleading_return_is_a_finding() {
    let program = &load("cookie.aarch64.dll", Some("guarded"), &[]).unwrap()[0];
    for registers in [false, true] {
        let mut options = Options::default();
        options.registers = registers;
        let run = with(Windows::default(), program, &options);
        assert_eq!(sites(&run), ["push_cookie+8"]);
        let table = &run.findings[0].blame.as_ref().unwrap().table;
        assert_eq!(*table, Some(TableDiagnosis::WrongCfa { cfa: Some(0) }));
    }
}

#[test]
fn code_that_signs_with_the_b_key_is_unwound_as_with_the_a_key() {
    let [a, b] = ["workload-signed.aarch64.elf", "workload-b-key.aarch64.elf"];
    assert!(crate::fixture::bytes(b).windows(4).any(|letters| letters == b"zRB\0"));
    assert_eq!(inexact(b, "run", 1), inexact(a, "run", 1));
}
