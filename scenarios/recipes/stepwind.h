/* Unwinders that Stepwind calls inside the program under test.
 *
 *     #include "stepwind.h"
 *     STEPWIND_UNWINDER(my_walk) {
 *         frames[0] = stepwind_pc(interrupted);
 *         return 1 + my_callers(interrupted, frames + 1, capacity - 1);
 *     }
 *
 *     cc -shared -fPIC mine.c -o mine.so
 *     stepwind check --preload ./mine.so --unwinder-guest my_walk --run ./prog
 *
 * The function is called at each judged stop as a signal handler's body would be, under a real signal
 * frame. It returns how many frames it has filled in, or a negative number to take no sample. Then
 * every write that it made, and every effect of its system calls, is undone.
 *
 * This file is MIT OR Apache-2.0. */
#ifndef STEPWIND_H
#define STEPWIND_H

#include <stdint.h>
#include <ucontext.h>

#ifdef __cplusplus
#define STEPWIND_EXPORT extern "C" __attribute__((visibility("default"), used))
#else
#define STEPWIND_EXPORT __attribute__((visibility("default"), used))
#endif

/* For --unwinder-guest. It fills in the interrupted pc, and then each return address. */
#define STEPWIND_UNWINDER(name) \
    STEPWIND_EXPORT int name(const ucontext_t *interrupted, void **frames, int capacity)

/* Optional. It runs once, before the first judged stop, and its effects stay. Load libraries and fill
 * caches here, since a walk would have to do that at every stop. */
#define STEPWIND_INIT(name) STEPWIND_EXPORT void name##_init(void)

/* The address of the interrupted instruction. */
static inline void *stepwind_pc(const ucontext_t *interrupted) {
#ifdef __x86_64__
    /* REG_RIP, which has a name only under _GNU_SOURCE. */
    return ((void *const *)&interrupted->uc_mcontext)[16];
#else
    /* `pc`, after the fault's address, 31 registers and sp. */
    return ((void *const *)&interrupted->uc_mcontext)[33];
#endif
}

/* For a walk that starts in the handler: drops the frames up to the signal's trampoline, and gives the
 * count of the rest. Use it in the unwinder's own function, whose return address that trampoline is. */
#define stepwind_drop_handler(frames, count) \
    stepwind_drop_through(__builtin_return_address(0), frames, count)

static inline int stepwind_drop_through(void *trampoline, void **frames, int count) {
    int dropped = 0, at;
    while (dropped < count && frames[dropped++] != trampoline) continue;
    for (at = dropped; at < count; at++) frames[at - dropped] = frames[at];
    return count - dropped;
}

/* Script frames, for a host that embeds a script engine. */

enum {
    /* The engine has found the pc in this frame's code, so its tier is the one that really runs. */
    STEPWIND_HOLDS_PC = 1,
    /* It has no frame of its own. */
    STEPWIND_INLINED = 2,
};

struct stepwind_script_frame {
    /* The function's name, which needs no NUL. A name that has no marks is passed over. */
    const char *name;
    /* A C string, such as "baseline". It is shown, and not judged. */
    const char *tier;
    uint32_t name_length;
    uint32_t flags;
};

/* For --unwinder-guest-scripts. It fills in the script frames, innermost first. */
#define STEPWIND_SCRIPT_UNWINDER(name)                                                        \
    STEPWIND_EXPORT int name(const ucontext_t *interrupted, struct stepwind_script_frame *frames, \
                             int capacity)

/* Defines the function by which a host starts and ends judging on the calling thread:
 *
 *     stepwind_marks(word, scripts, regions);   run the script;   stepwind_marks(0, 0, 0);
 *
 * The scripts store `region << 16 | mark << 8 | script` to `word`. The two lists give the names of
 * scripts from 0 and of regions from 1, and end in a null. Without the first list, a script's number
 * is its name's one letter. The marks are in docs/real-engines.md. */
#define STEPWIND_DEFINE_MARKS                                                                 \
    STEPWIND_EXPORT __attribute__((noinline)) void stepwind_marks(                            \
        volatile int32_t *word, const char *const *scripts, const char *const *regions) {     \
        __asm__ volatile("" : : "r"(word), "r"(scripts), "r"(regions) : "memory");            \
    }

#endif
