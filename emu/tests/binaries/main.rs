//! Loads and runs the compiled files in `fixtures/bin`.

mod cases;
mod damage;
mod distinct;
mod fixture;
mod judge;
mod linking;
mod linux;
mod parallel;
mod process;
mod raw;
mod sframe;
mod stand_ins;
mod symbols;
mod tables;
mod workload;
