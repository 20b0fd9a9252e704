//! Listings as the code generator writes them.

use std::collections::BTreeMap;

use stepwind_scenarios::{
    Error,
    assembler::{Item, Linked, Listing, Unit, link, parse},
};
use unwind_core::{Arch, Os, Register};

use crate::snippet::{BASE, Scenario, hex};

const OTHER: u64 = BASE + (16 << 20);

fn listing(symbol: &str, items: Vec<Item>) -> Listing {
    Listing { symbol: symbol.into(), items, tables: false }
}

fn instruction(text: &str) -> Item {
    Item::Instruction(text.into())
}

/// `listings` in one unit, and an empty function `other` in another.
fn linked(arch: Arch, listings: Vec<Listing>) -> Result<Linked, Error> {
    let unit = |address, listings| Unit { name: "test".into(), address, listings };
    let units = [unit(BASE, listings), unit(OTHER, vec![listing("other", vec![])])];
    link(arch, Os::Linux, &units, &BTreeMap::from([("data".into(), 0x7654_3210)]))
}

fn code(arch: Arch, items: Vec<Item>) -> String {
    hex(&linked(arch, vec![listing("f", items)]).unwrap().units[0].code)
}

#[test]
fn labels_reach_across_units_and_to_constants() {
    let items = |call| {
        let load = Item::LoadAddress(Register(9), "data".into());
        vec![instruction(call), load, Item::Jump32("f".into()), Item::Address("other".into())]
    };
    let x86_64 = ["e8fbffff00", "41b910325476", "e9f0ffffff", "0000001100000000"];
    assert_eq!(code(Arch::X86_64, items("call other")), x86_64.concat());
    let aarch64 = ["00004094", "094286d289caaef2", "fdffff17", "0000001100000000"];
    assert_eq!(code(Arch::Aarch64, items("bl other")), aarch64.concat());
}

#[test]
fn a_jump_is_short_exactly_when_it_reaches() {
    let over = |gap| vec![instruction("jne a"), Item::Bytes(vec![0; gap]), Item::Label("a".into())];
    assert!(code(Arch::X86_64, over(127)).starts_with("757f"));
    assert!(code(Arch::X86_64, over(128)).starts_with("0f8580000000"));
    let back = |gap| vec![Item::Bytes(vec![0; gap]), instruction("jmp f")];
    assert!(code(Arch::X86_64, back(126)).ends_with("eb80"));
    assert!(code(Arch::X86_64, back(127)).ends_with("e97cffffff"));
}

#[test]
fn a_jump_that_grows_can_push_another_out_of_reach() {
    let (gap, label) = (|size| Item::Bytes(vec![0; size]), |name: &str| Item::Label(name.into()));
    let items =
        vec![instruction("jmp a"), instruction("jmp b"), gap(125), label("a"), gap(3), label("b")];
    assert!(code(Arch::X86_64, items).starts_with("e982000000e980000000"));
}

#[test]
fn a_functions_length_does_not_depend_on_its_neighbours() {
    let listings = vec![listing("f", vec![instruction("jmp g")]), listing("g", vec![])];
    let linked = linked(Arch::X86_64, listings).unwrap();
    assert_eq!(hex(&linked.units[0].code), format!("e90b000000{}", "cc".repeat(11)));
    assert_eq!(linked.units[0].functions[0].range, BASE..BASE + 5);
    assert_eq!(linked.labels["g"], BASE + 16);
    assert!(linked.units[0].module.is_none());
}

#[test]
fn assembly_can_name_a_label_in_another_function() {
    let function = |symbol, source: &str| {
        parse(Arch::X86_64, Os::Linux, symbol, &source.to_owned().into(), &Scenario).unwrap()
    };
    let listings = vec![function("f", "back: jmp on-click.back"), function("h", "nop; back: ret")];
    assert!(hex(&linked(Arch::X86_64, listings).unwrap().units[0].code).starts_with("e90c000000"));
}

#[test]
fn a_fault_in_generated_code_names_its_function_and_item() {
    let message = |item| {
        linked(Arch::X86_64, vec![listing("f", vec![item])]).unwrap_err().message().to_owned()
    };
    assert_eq!(message(instruction("jmp g")), r#"in `f`, Instruction("jmp g"): unknown label `g`"#);
    assert!(message(Item::Label("data".into())).ends_with("`data` is defined twice"));
    assert!(message(Item::End("body".into())).ends_with("no region `body` is open"));
    assert!(message(Item::Bytes(vec![0; (16 << 20) + 1])).ends_with("larger than 16 MiB"));
}
