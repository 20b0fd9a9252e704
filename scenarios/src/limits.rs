//! How big a scenario may be. Each limit is far above real use, and turns a hang or an exhausted
//! memory into an error.

/// The size of one YAML file.
pub const FILE_BYTES: usize = 4 << 20;
/// The values in one file once its aliases are expanded. Each 64 bytes of text count as one more.
pub const VALUES: usize = 500_000;
/// How deep lists and maps may nest. A `repeat`, `try` or `label` takes three levels.
pub const NESTING: usize = 128;
/// How many files may extend one another in a row, and how many unwinders `use` one another.
pub const EXTENDS: usize = 32;
/// The functions in one scenario.
pub const FUNCTIONS: usize = 4096;
/// The steps written in one scenario, with `work: N` counted as N.
pub const STEPS_WRITTEN: u64 = 100_000;
/// The steps that one run may take, unless it may make more stops. `work: N` counts as N, and each
/// change to the stack of script frames as 4.
pub const STEPS_RUN: u64 = 20_000_000;
/// How many functions may be running at once.
pub const CALL_DEPTH: usize = 1024;
