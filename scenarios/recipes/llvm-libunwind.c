/* LLVM's libunwind. It takes no signal context, so it starts in the handler. */
#include <libunwind.h>

#include "stepwind.h"

STEPWIND_UNWINDER(llvm_libunwind_walk) {
    unw_context_t context;
    unw_cursor_t cursor;
    unw_word_t address;
    int count = 0;
    unw_getcontext(&context);
    unw_init_local(&cursor, &context);
    while (count < capacity && unw_step(&cursor) > 0) {
        unw_get_reg(&cursor, UNW_REG_IP, &address);
        frames[count++] = (void *)address;
    }
    return stepwind_drop_handler(frames, count);
}
