//! Scenario files, from their text to a report.

mod bugs;
mod damage;
mod folder;
mod inputs;
mod keeping;
mod manual;
mod random;
mod reading;
mod schemas;
mod sframe;
mod signals;
mod slips;
mod tables;
mod unwinders;

/// As in the command: most of these tests' time goes to random chains.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
