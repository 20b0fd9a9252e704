//! Turns an unwinder's panic into an error, without a message on stderr at every stop.

use std::{
    any::Any,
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

/// Gives what `call` does, or else puts its error or its panic in `error`.
#[inline(always)]
pub(super) fn guarded<T>(
    error: &mut Option<UnwindError>,
    call: impl FnOnce() -> Result<T, UnwindError>,
) -> Option<T> {
    GUARDED.set(true);
    let result =
        panic::catch_unwind(AssertUnwindSafe(|| call().map_err(|it| *error = Some(it)).ok()));
    GUARDED.set(false);
    result.map_err(|payload| *error = Some(crash(payload))).ok()?
}

#[cold]
fn crash(payload: Box<dyn Any + Send>) -> UnwindError {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    let text = text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
    UnwindError::Crashed(format!("panicked: {text}"))
}
