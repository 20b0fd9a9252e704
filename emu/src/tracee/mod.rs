//! The thread that is being watched.

pub(crate) mod unicorn;
