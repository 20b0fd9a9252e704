//! Unwinders that run in another process.
