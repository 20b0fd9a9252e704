//! What each sampler lets an unwinder read.

use stepwind_emu::{Program, Sampler};
use unwind_core::{Ending, Module, Os, Section, View};

use crate::{
    program::{CODE, DATA, on_both},
    watch::{planted, run_with},
};

const GARBAGE: u64 = 0xa5a5_a5a5_a5a5_a5a5;

fn programs() -> [Program; 2] {
    on_both(|b| _ = b.function("f").ret())
}

/// The word at the program's only stop, at an address worked out from sp.
fn read(program: &Program, sampler: Sampler, address: impl Fn(u64) -> u64) -> Option<u64> {
    let mut word = None;
    let subject = planted(View::Script, |sample, _| {
        word = sample.memory.word(address(sample.sp)).ok();
        Ok(Ending::Root)
    });
    run_with(program, subject, |options| options.samplers = vec![sampler]);
    word
}

#[test]
fn a_signal_spoils_the_stack_below_the_red_zone() {
    for mut program in programs() {
        for &os in Os::ALL {
            program.process.os = os;
            let red_zone = program.process.arch.red_zone(os);
            let below =
                |bytes| read(&program, Sampler::Signal, |sp| sp - red_zone - bytes).unwrap();
            assert_ne!(below(0), GARBAGE);
            assert_eq!(below(8), GARBAGE);
            assert_eq!(below(4), below(0) << 32 | GARBAGE >> 32);
        }
    }
}

#[test]
fn suspending_spoils_nothing() {
    for program in programs() {
        assert_eq!(read(&program, Sampler::Suspend, |sp| sp - 256), Some(0));
        assert_eq!(read(&program, Sampler::Suspend, |_| DATA), Some(0x0707_0707_0707_0707));
        assert_eq!(read(&program, Sampler::Suspend, |_| u64::MAX - 3), None);
    }
}

#[test]
fn a_copy_has_the_stack_from_sp_up_and_the_files_of_modules() {
    for mut program in programs() {
        let text = Section { name: ".text".into(), address: CODE, data: [1; 8].into() };
        program.process.modules = vec![Module::new("file", CODE..CODE + 8, vec![text])];
        assert_eq!(
            read(&program, Sampler::Copy, |sp| sp),
            read(&program, Sampler::Suspend, |sp| sp)
        );
        assert_eq!(read(&program, Sampler::Copy, |sp| sp - 1), None);
        assert_eq!(read(&program, Sampler::Copy, |_| DATA), None);
        assert_eq!(read(&program, Sampler::Copy, |_| CODE), Some(0x0101_0101_0101_0101));
    }
}
