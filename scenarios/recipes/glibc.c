/* glibc's backtrace, which calls libgcc. */
#include <execinfo.h>

#include "stepwind.h"

STEPWIND_UNWINDER(glibc_walk) { return stepwind_drop_handler(frames, backtrace(frames, capacity)); }

/* The first call loads libgcc, which a signal handler must not do. */
STEPWIND_INIT(glibc_walk) {
    void *frames[2];
    backtrace(frames, 2);
}
