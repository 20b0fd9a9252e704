//! The `backtrace` crate, as pprof-rs calls it from its signal handler.

use std::ffi::{c_int, c_void};

#[unsafe(no_mangle)]
unsafe extern "C" fn rust_backtrace(frames: *mut *mut c_void, capacity: c_int) -> c_int {
    // SAFETY: Stepwind gives room for `capacity` frames.
    let (frames, mut count) = (unsafe { std::slice::from_raw_parts_mut(frames, capacity as usize) }, 0);
    let add = |frame: &backtrace::Frame| {
        frames[count] = frame.ip();
        // The root's caller is reported too, as a null.
        count += usize::from(!frame.ip().is_null());
        count < frames.len()
    };
    // SAFETY: `trace` adds only a lock, which a signal handler must not take.
    unsafe { backtrace::trace_unsynchronized(add) };
    count as c_int
}
