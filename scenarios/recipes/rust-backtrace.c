/* The handler's part of the adapter in rust-backtrace.rs. */
#include "stepwind.h"

int rust_backtrace(void **frames, int capacity);

STEPWIND_UNWINDER(rust_backtrace_walk) {
    return stepwind_drop_handler(frames, rust_backtrace(frames, capacity));
}

STEPWIND_INIT(rust_backtrace_walk) {
    void *frames[2];
    rust_backtrace(frames, 2);
}
