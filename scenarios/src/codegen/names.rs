//! The names that generated code has, whatever the scenario and the engine.

use stepwind_emu::Program;

/// The name of the function through which tracked frames return.
pub(crate) const EXIT_STUB: &str = "exit-stub";
/// The region that holds every instruction that is there for the profiler.
pub(crate) const BOOKKEEPING: &str = "bookkeeping";
/// What expectations call the kind of a bailout's glue.
pub(super) const BAILOUT: &str = "bailout";
/// The same for the glue of an OSR between two JIT tiers.
pub(super) const OSR: &str = "osr";

/// Its regions, and the functions and kinds that no file defines.
pub(crate) const NAMES: [&str; 32] = [
    "after-osr",
    "after-pop",
    "after-unrecorded",
    "bailout",
    "bookkeeping",
    "call",
    "calls-untracked",
    "catching",
    "dispatch",
    "epilogue",
    "exit-stub",
    "osr",
    "osr-entry",
    "osr-target",
    "profiler-started",
    "prologue",
    "resume",
    "resuming",
    "runtime::bailout",
    "runtime::discard",
    "runtime::find_handler",
    "runtime::invalidate",
    "runtime::run",
    "runtime::start_profiler",
    "runtime::throw",
    "starts-off",
    "suppressed",
    "tail-call",
    "unlinked",
    "unrecorded",
    Program::ROOT,
    Program::TRAMPOLINE,
];

/// Whether generated code can have a place of this name, given the names that files define. It
/// joins them, as in `rectifier:inner#2` and `rectifier-from-ion`.
pub(crate) fn can_name(name: &str, is_written: &dyn Fn(&str) -> bool) -> bool {
    let is_simple = |part: &str| NAMES.contains(&part) || is_written(part);
    let is_joined = |name: &str, joint: &str| {
        let parts = |(at, _)| [&name[..at], &name[at + joint.len()..]];
        name.match_indices(joint).map(parts).any(|parts| parts.into_iter().all(is_simple))
    };
    let copied = name.rsplit_once('#').filter(|(_, copy)| copy.parse::<u32>().is_ok());
    let original = copied.map_or(name, |(original, _)| original);
    is_simple(name)
        || is_simple(original)
        || is_joined(original, ":")
        || is_joined(original, "-from-")
        || original.strip_prefix("script-from-").is_some_and(is_written)
}
