// A driver's arguments are workloads, each `KIND[:NAME[:SIZE]]`. Only calls of `judged` are judged.

#define _GNU_SOURCE
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define NEED(condition) ((condition) ? (void)0 : fail(#condition))
#define IS(word) (strcmp(kind, word) == 0)

static const char *kind, *name;
static size_t size;
_Alignas(64) unsigned char input[1 << 17], result[1 << 18];

static void workload(void);

static _Noreturn void fail(const char *what) {
    fprintf(stderr, "%s:%s:%zu fails at %s\n", kind, name, size, what);
    exit(1);
}

__attribute__((noipa)) void judged(void (*work)(void)) {
    work();
    __asm__ volatile("");  // No tail call.
}

// Leaves out what a library does only on first use.
static inline void warmed(void (*work)(void)) {
    work();
    judged(work);
}

int main(int count, char **arguments) {
    for (uint32_t i = 0, state = 1; i < sizeof input; i++)
        input[i] = (state = state * 1103515245 + 12345) >> 16;
    for (int i = 1; i < count; i++) {
        kind = strsep(&arguments[i], ":");
        name = strsep(&arguments[i], ":") ?: "";
        size = arguments[i] ? strtoul(arguments[i], NULL, 0) : 1200;
        NEED(size <= sizeof input);
        workload();
    }
    return 0;
}
