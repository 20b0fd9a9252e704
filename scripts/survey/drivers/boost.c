// The three functions in which Boost.Context switches stacks have C linkage.

#include "driver.h"

struct transfer {
    void *context, *data;
};

void *make_fcontext(void *top, size_t size, void (*)(struct transfer));
struct transfer jump_fcontext(void *to, void *data);
struct transfer ontop_fcontext(void *to, void *data, struct transfer (*)(struct transfer));

static void fiber(struct transfer from) {
    for (;;) from = jump_fcontext(from.context, NULL);
}

static struct transfer on_top(struct transfer from) { return from; }

static void switches(void) {
    void *other = make_fcontext(result + sizeof result, sizeof result, fiber);
    for (int i = 0; i < 10; i++) other = jump_fcontext(other, NULL).context;
    ontop_fcontext(other, NULL, on_top);
}

static void workload(void) {
    NEED(IS("switch"));
    judged(switches);
}
