//! Runs a [`Program`] in Unicorn, stops before every instruction, and judges unwinders there.

pub mod cycles;
pub mod external;
pub mod load;
pub mod program;
pub mod render;

pub use program::Program;
