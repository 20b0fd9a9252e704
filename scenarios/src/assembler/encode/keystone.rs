//! The only calls of Keystone, and the decoding that checks them.

use std::{rc::Rc, sync::Once};

use capstone::{
    Capstone,
    arch::{BuildsCapstone, arm64, x86},
};
use keystone_engine::{self as ks, Keystone};
use unwind_core::Arch;

use super::Cache;
use crate::assembler::Checked;

/// An instruction's bytes, and what Capstone reads in them.
pub(super) struct Assembled {
    pub bytes: Vec<u8>,
    pub decoded: String,
}

/// Assembles one instruction, which a grammar of ours must have written.
pub(super) fn assemble(arch: Arch, text: &str) -> Checked<Rc<Assembled>> {
    thread_local!(static CACHE: Cache<Rc<Assembled>> = Cache::new());
    let assemble = || {
        let bytes = match engine(arch)?.asm(text.into(), 0) {
            Ok(result) => result.bytes,
            Err(ks::Error::ASM_MNEMONICFAIL) => {
                let mnemonic = text.split(' ').next().unwrap_or(text);
                let bytes = if arch == Arch::X86_64 { ".byte" } else { ".inst" };
                return Err(format!(
                    "unknown {arch} instruction `{mnemonic}`: if it is of a newer extension, \
                     write its encoding with `{bytes}`"
                ));
            }
            Err(_) => Vec::new(),
        };
        // Keystone also reports a bad instruction by succeeding with no bytes.
        let decoded = decode(arch, &bytes)?;
        Ok(Rc::new(Assembled { bytes, decoded }))
    };
    CACHE.with(|cache| cache.get(arch, text, assemble))
}

/// The text of `bytes`, which must be exactly one instruction.
pub(super) fn decode(arch: Arch, bytes: &[u8]) -> Checked<String> {
    thread_local! {
        static DECODERS: [capstone::CsResult<Capstone>; 2] = [
            Capstone::new().x86().mode(x86::ArchMode::Mode64).build(),
            Capstone::new().arm64().mode(arm64::ArchMode::Arm).build(),
        ];
    }
    DECODERS.with(|decoders| {
        let decoder = decoders[arch as usize].as_ref().map_err(|e| format!("Capstone: {e}"))?;
        let decoded = decoder.disasm_count(bytes, 0, 1).ok();
        let whole = decoded.as_ref().and_then(|all| all.first()).filter(|i| i.len() == bytes.len());
        let text = whole.and_then(|i| Some(format!("{} {}", i.mnemonic()?, i.op_str()?)));
        let text = text.ok_or_else(|| format!("no {arch} instruction has this form"))?;
        Ok(text.trim_end().into())
    })
}

/// The message for bytes that say something other than what was written.
pub(super) fn misassembled(decoded: &str) -> String {
    format!("this cannot be encoded as written: it would become `{decoded}`")
}

/// A new engine, since an old one keeps state from the text that it has read.
fn engine(arch: Arch) -> Checked<Keystone> {
    let new = || match arch {
        Arch::X86_64 => Keystone::new(ks::Arch::X86, ks::Mode::MODE_64),
        Arch::Aarch64 => Keystone::new(ks::Arch::ARM64, ks::Mode::LITTLE_ENDIAN),
    };
    // The first engine registers Keystone's targets, with no lock.
    static FIRST: Once = Once::new();
    FIRST.call_once(|| drop(new()));
    new().map_err(|error| format!("Keystone: {}", ks::error_msg(error)))
}
