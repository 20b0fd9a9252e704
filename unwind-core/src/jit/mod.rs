//! Unwinders for JIT code, after the design of Firefox's profiler.
//!
//! They know no engine: [`Layouts`] tells them where each frame keeps its slots, and where the
//! runtime keeps its state.

mod activations;
mod explain;
mod frames;
mod gecko;
mod labels;
mod last_frame;
mod layouts;
mod merge;
mod scripts;
mod starts;

pub use gecko::{Gecko, GeckoSettings};
pub use labels::LabelEntry;
pub use layouts::{Bits, Descriptor, Field, Fields, FrameLayout, FrameRole, Layouts, Link, Start};
pub use scripts::{Jit, JitSettings, MissingEntry};
