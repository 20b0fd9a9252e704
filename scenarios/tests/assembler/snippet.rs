//! Assembles one function, `f`, beside a few that it can name.

use std::collections::BTreeMap;

use stepwind_scenarios::{
    Error,
    assembler::{LinkedUnit, Names, Unit, link, parse},
};
use unwind_core::{Arch, KindId, Os};

pub const BASE: u64 = 0x1000_0000;

const OTHERS: [(&str, &str, u64); 4] = [
    ("g", "g", BASE + 0x1000),
    ("on-click", "h", BASE + 0x2000),
    ("rax", "i", BASE + 0x3000),
    ("far", "j", BASE + 0x100_0ab8),
];

pub struct Scenario;

impl Names for Scenario {
    fn function(&self, name: &str) -> Option<String> {
        OTHERS.iter().find(|other| other.0 == name).map(|other| other.1.into())
    }

    fn script(&self, name: &str) -> Option<String> {
        self.function(name)
    }

    fn label(&self, text: &str) -> Option<String> {
        (text == "Paint, then: flush").then(|| "g".into())
    }

    fn tier(&self, name: &str) -> Option<KindId> {
        (name == "baseline-interpreter").then_some(KindId(2))
    }

    fn functions(&self) -> Vec<String> {
        OTHERS.iter().map(|other| other.0.into()).collect()
    }
}

pub fn assemble(arch: Arch, os: Os, source: &str) -> Result<LinkedUnit, Error> {
    let listing = parse(arch, os, "f", &source.to_owned().into(), &Scenario)?;
    let unit = Unit { name: "test".into(), address: BASE, listings: vec![listing] };
    let constants = BTreeMap::from(OTHERS.map(|(_, label, address)| (label.into(), address)));
    Ok(link(arch, os, &[unit], &constants)?.units.remove(0))
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
