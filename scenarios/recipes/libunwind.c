/* libunwind, started from the signal's context as its manual advises. */
#define UNW_LOCAL_ONLY
#include <libunwind.h>

#include "stepwind.h"

STEPWIND_UNWINDER(libunwind_walk) {
    unw_cursor_t cursor;
    unw_word_t address;
    int count = 0;
    if (unw_init_local2(&cursor, (unw_context_t *)interrupted, UNW_INIT_SIGNAL_FRAME) < 0) return 0;
    do {
        if (unw_get_reg(&cursor, UNW_REG_IP, &address) < 0 || !address) break;
        frames[count++] = (void *)address;
    } while (count < capacity && unw_step(&cursor) > 0);
    return count;
}

/* The first walk maps its pools, and opens the pipe by which it tests addresses. */
STEPWIND_INIT(libunwind_walk) {
    unw_context_t context;
    void *frames[2];
    unw_getcontext(&context);
    libunwind_walk((ucontext_t *)&context, frames, 2);
}
