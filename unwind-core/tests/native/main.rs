//! The native unwinders on small made-up tables and stacks.

mod compact_unwind;
mod damage;
mod dwarf;
mod dwarf_extensions;
mod frame_pointer;
#[cfg(feature = "framehop")]
mod framehop;
mod sframe;
mod sframe_section;
mod stacks;
mod tables;
mod thread;
mod windows_aarch64;
mod windows_x86_64;
