//! Plants faults in programs and in unwinders, and checks that each is seen for what it is.

mod audit;
mod blame;
mod compiled;
mod expectations;
mod instructions;
mod machine;
mod marks;
mod program;
mod report;
mod samplers;
mod transfers;
mod verdicts;
mod watch;
