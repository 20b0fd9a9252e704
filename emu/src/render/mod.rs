//! Writes reports for people and for programs.
