//! Loads and runs the compiled files in `fixtures/bin`.

mod damage;
mod fixture;
mod symbols;
