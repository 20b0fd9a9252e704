/* `tracer N` single-steps the workload N times and unwinds it with libunwind at each stop.
 * `tracer N raw` only steps it.
 * `tracer N rounds` runs N rounds of it, for Stepwind to step. `tracer` alone runs many, for gdb. */

#include <err.h>
#include <libunwind-ptrace.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

unsigned long long run(unsigned long long rounds);

enum { ROUNDS = 100000 };

static void wait_for_stop(pid_t child) {
    int status;
    if (waitpid(child, &status, 0) < 0 || !WIFSTOPPED(status)) errx(1, "the workload did not stop");
}

int main(int argc, char **argv) {
    if (argc < 2) return run(ROUNDS) == 0;
    const char *mode = argc > 2 ? argv[2] : "";
    if (!strcmp(mode, "rounds")) return run(atol(argv[1])), 0;
    int is_raw = !strcmp(mode, "raw");
    pid_t child = fork();
    if (child < 0) err(1, "fork");
    if (child == 0) {
        if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) < 0) err(1, "ptrace");
        raise(SIGSTOP);
        _exit(run(ROUNDS) == 0);
    }
    wait_for_stop(child);
    ptrace(PTRACE_SETOPTIONS, child, NULL, PTRACE_O_EXITKILL);

    unw_addr_space_t space = unw_create_addr_space(&_UPT_accessors, 0);
    unw_set_caching_policy(space, UNW_CACHE_GLOBAL);
    void *thread = _UPT_create(child);
    long stops = atol(argv[1]), frames = 0;
    for (long stop = 0; stop < stops; stop++) {
        if (ptrace(PTRACE_SINGLESTEP, child, NULL, NULL) < 0) err(1, "ptrace");
        wait_for_stop(child);
        if (is_raw) continue;
        unw_cursor_t cursor;
        if (unw_init_remote(&cursor, space, thread) < 0) errx(1, "libunwind cannot start");
        while (unw_step(&cursor) > 0) frames++;
    }
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    if (!is_raw && frames < 5 * stops)
        errx(1, "libunwind found only %ld frames in %ld stops", frames, stops);
}
