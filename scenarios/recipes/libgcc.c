/* libgcc's unwinder, which C++ exceptions use too. */
#include <unwind.h>

#include "stepwind.h"

struct trace {
    void **frames;
    int count, capacity;
};

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *data) {
    struct trace *trace = data;
    void *address = (void *)_Unwind_GetIP(context);
    /* The root's caller is reported too, as a null. */
    if (!address || trace->count == trace->capacity) return _URC_END_OF_STACK;
    trace->frames[trace->count++] = address;
    return _URC_NO_REASON;
}

STEPWIND_UNWINDER(libgcc_walk) {
    struct trace trace = {frames, 0, capacity};
    _Unwind_Backtrace(add_frame, &trace);
    return stepwind_drop_handler(frames, trace.count);
}

/* The first walk binds symbols and fills a table of register sizes. */
STEPWIND_INIT(libgcc_walk) {
    void *frames[2];
    libgcc_walk(0, frames, 2);
}
