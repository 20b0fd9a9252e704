//! Damaged tables and random registers and stacks give an error or a short answer, never a panic
//! or a hang.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use unwind_core::native::{
    CompactUnwind, Dwarf, FramePointer, NativeWalker, Sframe, Start, Windows,
};
use unwind_core::{Answer, Arch, Location, Os, Process};

use crate::sframe_section::{Entry, Table};
use crate::tables::{CallFrames, F, G, ROOT, XDATA, process, unwind_info, windows, words};
use crate::thread::{STACK, Thread};

/// Mostly addresses of code and of the stack, so that walks get somewhere.
fn word() -> impl Strategy<Value = u64> {
    prop_oneof![
        4 => F..ROOT + 0x100,
        4 => (0..64_u64).prop_map(|slot| STACK.start + 8 * slot),
        1 => any::<u64>(),
        1 => select(&[0, 1, u64::MAX - 7, u64::MAX, 1 << 63][..]),
    ]
}

fn thread(arch: Arch) -> impl Strategy<Value = (Thread, Start)> {
    (F..ROOT, vec(word(), 35), vec(word(), 64), any::<bool>()).prop_map(
        move |(pc, values, stack, resumed)| {
            let thread = Thread::at(arch, pc).with_words(STACK.start, &stack);
            let registers = arch.register_names().iter().zip(&values);
            let thread = registers.fold(thread, |thread, (name, value)| thread.with(name, *value));
            let resume = Start::Resumed { pc: values[32], sp: values[33], fp: values[34] };
            (thread, if resumed { resume } else { Start::Interrupted })
        },
    )
}

/// Small bytes are the likeliest to be opcodes and registers.
fn bytes(most: usize) -> impl Strategy<Value = Vec<u8>> {
    vec(prop_oneof![0..0x30_u8, any::<u8>()], 0..most)
}

fn dwarf(arch: Arch) -> impl Strategy<Value = Process> {
    (bytes(12), select(vec![&[0x0f][..], &[0x10, 6], &[0x16, 16]]), bytes(12)).prop_map(
        move |(instructions, rule, expression)| {
            let with_expression = [rule, &[expression.len() as u8], &expression].concat();
            let frames = CallFrames::eh_frame(arch).function(F, &instructions);
            frames.function(G, &with_expression).root().process()
        },
    )
}

fn pe(arch: Arch) -> impl Strategy<Value = Process> {
    (any::<u32>(), bytes(40), bytes(0x200)).prop_map(move |(random, codes, text)| {
        let (f, g, end) = (F as u32, G as u32, ROOT as u32);
        let (pdata, header) = match arch {
            Arch::X86_64 => (vec![f, g, XDATA, g, end, XDATA + 4], random & 0xff07_ff20 | 1),
            Arch::Aarch64 => (vec![f, XDATA, g, random], random & 0x18e0_0000 | 64),
        };
        windows(arch, &pdata, &[words(&[header]), codes].concat(), &text)
    })
}

fn mach_o(arch: Arch) -> impl Strategy<Value = Process> {
    let encoding = (0..5_u32, any::<u32>()).prop_map(|(mode, rest)| mode << 24 | rest >> 8);
    (vec(encoding, 3), bytes(0x200)).prop_map(move |(encodings, text)| {
        let (index, frames) = (unwind_info(&encodings), CallFrames::eh_frame(arch).root().bytes);
        let sections = [
            ("__text", F, &text[..]),
            ("__unwind_info", 0x2000, &index),
            ("__eh_frame", 0x3000, &frames),
        ];
        process(arch, Os::Macos, &sections)
    })
}

fn sframe(arch: Arch) -> impl Strategy<Value = Process> {
    let row = (0..0x40_u8, any::<u8>(), bytes(7)).prop_map(|(start, flags, words)| {
        [vec![start, flags & 0x81 | (words.len() as u8) << 1], words].concat()
    });
    (1..=3_u8, vec((vec(row, 0..3), any::<u8>(), 0..2_u8), 2)).prop_map(
        move |(version, entries)| {
            let entry = |(start, (rows, info, kind)): (u64, (_, u8, _))| Entry {
                rows,
                info: info & 0xb0,
                kind,
                ..Entry::new(start, &[])
            };
            Table::new(arch, version, [F, G].into_iter().zip(entries).map(entry)).process()
        },
    )
}

/// A process from `tables` with a few bytes overwritten, and a thread in it.
fn damaged<S: Strategy<Value = Process>>(
    tables: fn(Arch) -> S,
) -> impl Strategy<Value = (Process, (Thread, Start))> {
    let process = select(&Arch::ALL[..]).prop_flat_map(move |arch| (tables(arch), thread(arch)));
    (process, vec(any::<(Index, Index, u8)>(), 0..3)).prop_map(|((mut process, thread), edits)| {
        for (section, offset, byte) in edits {
            let section = section.get_mut(&mut process.modules[0].sections);
            let mut data = section.data.to_vec();
            if !data.is_empty() {
                *offset.get_mut(&mut data) = byte;
            }
            section.data = data.into();
        }
        (process, thread)
    })
}

/// Walks twice, since the second walk uses cached rules.
fn survives(mut walker: impl NativeWalker, (process, (thread, start)): (Process, (Thread, Start))) {
    walker.attach(&process).unwrap();
    let [first, second] = [(); 2].map(|()| {
        let mut answer = Answer::with_registers();
        let ending = walker.walk(&thread.sample(), start, &mut answer);
        (answer.frames().to_vec(), answer.registers().to_vec(), ending)
    });
    assert_eq!(first, second);
    assert!((1..Answer::MAX_FRAMES).contains(&first.0.len()));
    assert!(first.0.iter().all(|f| matches!(f.location, Location::Code(_)) && f.sp.is_some()));
    walker.explain(&thread.sample(), 0);
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn frame_pointer_survives(case in damaged(dwarf)) {
        survives(FramePointer::default(), case);
    }

    #[test]
    fn dwarf_survives(case in damaged(dwarf)) {
        survives(Dwarf::default(), case);
    }

    #[test]
    fn windows_survives(case in damaged(pe)) {
        survives(Windows::default(), case);
    }

    #[test]
    fn compact_unwind_survives(case in damaged(mach_o)) {
        survives(CompactUnwind::default(), case);
    }

    #[test]
    fn sframe_survives(case in damaged(sframe)) {
        survives(Sframe::default(), case);
    }

    /// Its tables are left whole: framehop makes no promise about damaged ones.
    #[cfg(feature = "framehop")]
    #[test]
    fn framehop_survives(x86_64 in thread(Arch::X86_64), aarch64 in thread(Arch::Aarch64)) {
        for (arch, thread) in [(Arch::X86_64, x86_64), (Arch::Aarch64, aarch64)] {
            let process = CallFrames::eh_frame(arch).function(F, &[0x0e, 16]).root().process();
            survives(unwind_core::native::Framehop::default(), (process, thread));
        }
    }
}
