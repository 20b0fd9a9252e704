//! Short assembly programs whose faults are known to the instruction.

use crate::{fixture::load, judge};

#[test]
fn each_case_shows_its_known_faults_and_no_others() {
    let table = include_str!("../../fixtures/cases/expected.tsv");
    for row in table.lines().filter(|row| !row.starts_with('#')) {
        let [case, "dwarf", sampler, sites] = row.split('\t').collect::<Vec<_>>()[..] else {
            panic!("bad row: {row}");
        };
        let program = load(&format!("{case}.elf"), Some("top"), &[]).unwrap().remove(0);
        let run = judge::natively(&program, sampler.parse().unwrap());
        let expected: Vec<_> = sites.split(' ').filter(|&site| site != "-").collect();
        assert_eq!(judge::sites(&run), expected, "{case} under {sampler}");
        assert_eq!(run.verdicts.judged(), run.stops, "{case}");
    }
}
