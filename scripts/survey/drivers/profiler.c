// The simplest sampling profiler, to be preloaded into a program that runs without Stepwind.

#include <execinfo.h>
#include <signal.h>
#include <sys/time.h>

static void sample(int signal) {
    void *frames[64];
    (void)signal;
    backtrace(frames, 64);
}

__attribute__((constructor)) static void start(void) {
    sample(0);  // The first call loads libgcc, which a handler must not do.
    signal(SIGPROF, sample);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 1000}, {0, 1000}}, 0);
}
