//! The directives that make nothing: those that are passed over, and those that are refused.

/// Directives of compiler output that change neither the code nor the way to unwind it.
const INERT: [&str; 5] = [
    // Symbols.
    ".globl .global .local .extern .hidden .internal .protected .private_extern .type .size .def \
     .scl .endef .weak .weak_definition .weak_def_can_be_hidden .weak_reference .variant_pcs",
    // Debug information, as are all that start with `.cv_`.
    ".file .loc .ident",
    // The target.
    ".arch .arch_extension .cpu .build_version .macosx_version_min .ios_version_min \
     .aeabi_subsection .aeabi_attribute",
    // Hints to the linker.
    ".addrsig .addrsig_sym .cg_profile .linkonce .no_dead_strip .subsections_via_symbols .loh \
     .data_region .end_data_region",
    // Exception handling, which a walk of the stack does not use.
    ".cfi_sections .cfi_personality .cfi_lsda .seh_handler .seh_endfunclet",
];

pub(super) fn is_inert(name: &str) -> bool {
    name.starts_with(".cv_") || INERT.iter().flat_map(|names| names.split(' ')).any(|n| n == name)
}

/// Why a directive that other assemblers have is missing.
pub(super) fn refusal(name: &str) -> Option<&'static str> {
    Some(match name {
        ".macro" | ".irp" | ".irpc" | ".if" | ".ifdef" | ".ifndef" => {
            "there are no macros or conditions"
        }
        ".include" | ".incbin" => "assembly reads no other file",
        ".code16" | ".code32" | ".arm" | ".thumb" | ".syntax" => "only 64-bit code is",
        ".tbss" | ".tlsdesccall" => super::relocations::THREAD_LOCAL,
        _ => return None,
    })
}
