//! An estimate of how long each instruction takes.
