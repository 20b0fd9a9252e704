use std::path::Path;

use stepwind_emu::load::Binary;

use super::*;

/// The fixtures have both tables. Before version 3, binutils gives `unusual` rows that mislead.
#[test]
fn from_the_same_rules_come_the_same_bytes_as_from_binutils() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../emu/fixtures/bin/sframe");
    for (name, entry, arch, versions) in [
        ("unusual", "top", Arch::X86_64, &["3"][..]),
        ("workload-signed", "run", Arch::Aarch64, &["1", "2", "2-pcrel", "3"]),
    ] {
        for suffix in versions {
            let file = format!("{name}.v{suffix}.{arch}.elf");
            let version = Version::named(suffix).unwrap();
            let program = Binary::open(folder.join(&file)).unwrap().load(arch, Some(entry), &[]);
            let module = &program.unwrap().process.modules[0];
            let [dwarf, theirs] = ["eh_frame", "sframe"].map(|name| module.section(name).unwrap());
            assert_eq!(write(arch, version, dwarf, theirs.address), *theirs.data, "{file}");
        }
    }
}
