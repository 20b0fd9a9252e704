//! Relocations and imports. The functions of `linking.c` trap if they find a wrong value.

use crate::fixture::{assert_fails, assert_returns, endings, load};

const ELF: &[&str] = &["linking.x86_64.so", "linking.aarch64.so", "linking-packed.x86_64.so"];
const PE: &[&str] = &["linking.x86_64.dll", "linking.aarch64.dll"];
const MACH_O: &[&str] = &["linking.dylib", "linking-chained.dylib"];

#[test]
fn pointers_move_with_the_image() {
    assert_returns(&[ELF, PE, MACH_O].concat(), Some("pointers"), &[]);
}

#[test]
fn arguments_follow_each_calling_convention() {
    let files = [ELF, PE, MACH_O].concat();
    assert_returns(&files, Some("arguments"), &[1, 2, 3, -4_i64 as u64]);
    assert!(endings(&files, Some("arguments"), &[]).iter().all(|(_, error)| error.is_some()));
}

#[test]
fn reaching_an_import_names_it() {
    for (entry, name) in [("call_import", "absent_function"), ("read_import", "absent_data")] {
        assert_fails(&[ELF, MACH_O].concat(), entry, &format!("`{name}`, an unresolved import"));
        assert_fails(PE, entry, &format!("`absent.dll!{name}`, an unresolved import"));
    }
}

#[test]
fn a_missing_weak_import_is_null() {
    assert_returns(&[ELF, MACH_O].concat(), Some("weak_import"), &[]);
}

#[test]
fn a_shared_object_gets_its_thread_local_variables() {
    assert_returns(ELF, Some("thread_locals"), &[]);
}

#[test]
fn ifuncs_are_resolved_and_cannot_be_the_entry() {
    assert_returns(ELF, Some("indirect_functions"), &[]);
    let error = load(ELF[0], Some("chosen"), &[]).unwrap_err().to_string();
    assert!(error.starts_with("`chosen` is an IFUNC"), "{error}");
}
