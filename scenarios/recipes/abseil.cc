// Abseil's frame-pointer walk, called as gperftools' CPU profiler calls its own.
#include <absl/debugging/stacktrace.h>

#include "stepwind.h"

STEPWIND_UNWINDER(abseil_walk) {
    int count = absl::GetStackTraceWithContext(frames, capacity - 1, 0, interrupted, nullptr);
    // It gives only return addresses. The trampoline's makes way for the pc.
    count = stepwind_drop_handler(frames, count);
    for (int at = count; at > 0; at--) frames[at] = frames[at - 1];
    frames[0] = stepwind_pc(interrupted);
    return count + 1;
}

STEPWIND_INIT(abseil_walk) {
    void *frames[2];
    absl::GetStackTrace(frames, 2, 0);
}
