//! The kernel's own library. It has one function: the trampoline to which a handler returns.

use object::elf;
use unwind_core::Arch;

use crate::model::{PAGE, Program, SmallElf};

/// The offsets of its parts.
const STRINGS: u64 = 0x100;
const SYMBOLS: u64 = 0x140;
const HASH: u64 = 0x180;
const VERSIONS: u64 = 0x1a0;
const DEFINITIONS: u64 = 0x1c0;
const DYNAMIC: u64 = 0x200;
pub(super) const TEXT: u64 = 0x400;

/// A `nop`, then the call of `rt_sigreturn`. As in Linux, the `nop` is for unwinders that look one
/// byte before a return address.
pub(crate) fn trampoline_code(arch: Arch) -> [&'static [u8]; 2] {
    match arch {
        // mov rax, 15; syscall
        Arch::X86_64 => [&[0x90], &[0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05]],
        // mov x8, #139; svc #0
        Arch::Aarch64 => [&[0x1f, 0x20, 0x03, 0xd5], &[0x68, 0x11, 0x80, 0xd2, 1, 0, 0, 0xd4]],
    }
}

/// One page, with no unwind table.
pub(super) fn image(arch: Arch) -> Vec<u8> {
    let names = ["", "linux-vdso.so.1", "LINUX_2.6.39", Program::TRAMPOLINE];
    let strings: Vec<u8> = names.iter().flat_map(|name| name.bytes().chain([0])).collect();
    let name = |index: usize| names[..index].iter().map(|name| name.len() as u32 + 1).sum::<u32>();
    let words =
        |words: &[u32]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>();

    let [nop, code] = trampoline_code(arch);
    // After the null symbol: the name; a global function in some section; the address; the size.
    let start = TEXT as u32 + nop.len() as u32;
    let symbols = words(&[0, 0, 0, 0, 0, 0, name(3), 0x1_0012, start, 0, code.len() as u32, 0]);
    // The revision and the flags, the index and one name, its hash, the offsets of that name and of
    // the next definition; then the name. The first is the library's own.
    let definition = |index: u32, flags: u32, next| {
        let hash = elf::hash(names[index as usize].as_bytes());
        [1 | flags << 16, index | 1 << 16, hash, 20, next, name(index as usize), 0]
    };
    let definitions = words(&[definition(1, 1, 28), definition(2, 0, 0)].concat());
    let dynamic = SmallElf::dynamic(&[
        (elf::DT_SONAME, name(1).into()),
        (elf::DT_STRTAB, STRINGS),
        (elf::DT_STRSZ, strings.len() as u64),
        (elf::DT_SYMTAB, SYMBOLS),
        (elf::DT_SYMENT, 24),
        (elf::DT_HASH, HASH),
        (elf::DT_VERSYM, VERSIONS),
        (elf::DT_VERDEF, DEFINITIONS),
        (elf::DT_VERDEFNUM, 2),
    ]);
    let file = SmallElf { arch, base: 0, entry: None };
    let headers = [
        file.header((elf::PT_LOAD, elf::PF_R | elf::PF_X), 0, PAGE),
        file.header((elf::PT_DYNAMIC, elf::PF_R), DYNAMIC, dynamic.len() as u64),
    ];
    let parts: [(_, &[u8]); 7] = [
        (STRINGS, &strings),
        (SYMBOLS, &symbols),
        // One bucket, which holds the one symbol.
        (HASH, &words(&[1, 2, 1, 0, 0])),
        (VERSIONS, &[0, 0, 2, 0]),
        (DEFINITIONS, &definitions),
        (DYNAMIC, &dynamic),
        (TEXT, &[nop, code].concat()),
    ];
    file.write(&headers, &parts)
}
