use serde_json::Value;
use unwind_core::{Arch, Os, Process, native::FramePointer};

use super::*;
use crate::model::program::{Function, Segment};

/// `main` keeps a frame record and calls `leaf`, which divides and has none. A frame-pointer walk
/// therefore loses `main` for most of the time.
fn program(leaf: &str) -> Program {
    let code: [&[u8]; 9] = [
        &[0x55],             // main: push rbp
        &[0x48, 0x89, 0xe5], //       mov rbp, rsp
        &[0xe8, 2, 0, 0, 0], //       call leaf
        &[0x5d],             //       pop rbp
        &[0xc3],             //       ret
        &[0xb9, 3, 0, 0, 0], // leaf: mov ecx, 3
        &[0x31, 0xd2],       //       xor edx, edx
        &[0x48, 0xf7, 0xf1], //       div rcx
        &[0xc3],             //       ret
    ];
    let mut program = Program::new("divide", Process::new(Arch::X86_64, Os::Linux), 0x40_0000);
    program.segments.push(Segment::code(0x40_0000, code.concat()));
    program.functions.push(Function::new("main", 0x40_0000..0x40_000b));
    program.functions.push(Function::new(leaf, 0x40_000b..0x40_0016));
    program
}

fn record(program: &Program, interval: u64) -> Result<Profile, ProfileError> {
    let mut subject = Subject::new("frame-pointer", Box::new(FramePointer::default()));
    Profile::record(program, &mut subject, &Options::default(), NonZeroU64::new(interval))
}

fn text(write: impl FnOnce(&mut Vec<u8>) -> std::io::Result<()>) -> String {
    let mut bytes = Vec::new();
    write(&mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

#[test]
fn samples_land_in_proportion_to_cycles_and_each_side_has_its_own_stack() {
    let profile = record(&program("leaf"), 10).unwrap();
    assert_eq!(profile.run().cycles, 93);
    let folded = Side::BOTH.map(|side| text(|out| profile.write_folded(side, out)));
    assert_eq!(
        folded,
        ["_start;main 2\n_start;main;leaf 8\n", "_start;main 1\nmain 1\n_start;leaf 8\n"]
    );
}

#[test]
fn a_short_run_is_sampled_in_every_cycle() {
    let summary = record(&program("leaf"), 0).unwrap().summary().to_string();
    assert!(summary.starts_with("divide on x86_64: 93 samples, one in every cycle"), "{summary}");
}

#[test]
fn the_longest_interval_gives_one_sample() {
    let profile = record(&program("leaf"), u64::MAX).unwrap();
    let json: Value = serde_json::from_str(&text(|out| profile.write_firefox(out))).unwrap();
    assert_eq!(json["threads"][0]["samples"]["length"], 1);
}

#[test]
fn the_firefox_profile_has_a_thread_for_each_side() {
    let profile = record(&program("leaf"), 10).unwrap();
    let json: Value = serde_json::from_str(&text(|out| profile.write_firefox(out))).unwrap();
    let fifth_sample = |thread: &Value| {
        let cell =
            |table: &str, column: &str, row: u64| thread[table][column][row as usize].as_u64();
        let innermost = cell("samples", "stack", 4);
        let stack = std::iter::successors(innermost, |&row| cell("stackTable", "prefix", row));
        let names = stack.filter_map(|row| {
            let function = cell("frameTable", "func", cell("stackTable", "frame", row)?)?;
            thread["stringArray"][cell("funcTable", "name", function)? as usize].as_str()
        });
        format!("{}: {}", thread["name"].as_str().unwrap(), names.collect::<Vec<_>>().join(" "))
    };
    let threads: Vec<_> = json["threads"].as_array().unwrap().iter().map(fifth_sample).collect();
    assert_eq!(threads, ["True: leaf main _start", "Unwound by frame-pointer: leaf _start"]);
}

#[test]
fn the_flame_graph_colours_the_time_that_moved() {
    let profile = record(&program("leaf"), 10).unwrap();
    let svg = text(|out| profile.write_flame_graph(out));
    let leaves: Vec<_> = svg.split("<g>").filter(|bar| bar.starts_with("<title>leaf")).collect();
    assert_eq!(leaves.len(), 2);
    // Eight tenths of the width, less the gap between boxes.
    assert!(leaves[0].contains(r#"class="lost" x="16.0" y="100" width="772.4""#), "{svg}");
    assert!(leaves[1].contains(r#"class="gained" x="16.0" y="200" width="772.4""#), "{svg}");
}

#[test]
fn a_name_stays_text_in_every_format() {
    let profile = record(&program("</text><script>a;b\n"), 10).unwrap();
    let svg = text(|out| profile.write_flame_graph(out));
    assert!(!svg.contains("<script") && svg.contains(r"&lt;/text&gt;&lt;script&gt;a;b\n"));
    let folded = text(|out| profile.write_folded(Side::True, out));
    assert!(folded.ends_with("main;</text><script>a,b\\n 8\n"));
}

#[test]
fn a_program_that_faults_has_no_profile() {
    let mut program = program("leaf");
    program.segments[0].data[12] = 0;
    for interval in [0, 1] {
        assert!(record(&program, interval).unwrap_err().to_string().contains("`div rcx`"));
    }
}
