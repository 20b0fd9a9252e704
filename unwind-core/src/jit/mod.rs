//! Unwinders that know a JIT's frames.
