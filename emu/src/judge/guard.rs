//! Turns an unwinder's panic into an error, without a message on stderr at every stop.

use std::{
    cell::Cell,
    panic::{self, AssertUnwindSafe},
    sync::Once,
};

use unwind_core::UnwindError;

thread_local! {
    static GUARDED: Cell<bool> = const { Cell::new(false) };
}

/// Makes the process's panic hook pass over the panics that [`guarded`] will catch.
pub(super) fn silence_caught_panics() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let previous = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !GUARDED.get() {
                previous(info);
            }
        }));
    });
}

#[inline]
pub(super) fn guarded<T>(call: impl FnOnce() -> Result<T, UnwindError>) -> Result<T, UnwindError> {
    GUARDED.set(true);
    let result = panic::catch_unwind(AssertUnwindSafe(call));
    GUARDED.set(false);
    result.unwrap_or_else(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
        Err(UnwindError::Crashed(format!("panicked: {text}")))
    })
}
