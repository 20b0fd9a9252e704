//! Plants faults in programs and in unwinders, and checks that each is seen for what it is.

mod compiled;
