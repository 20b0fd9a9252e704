/* `a.out PROGRAM ADDRESS STOPS` steps the program to its end. From that address on, it prints that
 * many stacks, as libunwind's own accessors for ptrace find them. */

#include <libunwind-ptrace.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

static unw_word_t address_of(unw_cursor_t *frame) {
    unw_word_t address = 0;
    unw_get_reg(frame, UNW_REG_IP, &address);
    return address;
}

int main(int argc, char **argv) {
    if (argc != 4) return 2;
    pid_t child = fork();
    if (child == 0) {
        if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0) execl(argv[1], argv[1], NULL);
        _exit(127);
    }
    unw_addr_space_t space = unw_create_addr_space(&_UPT_accessors, 0);
    unw_set_caching_policy(space, UNW_CACHE_GLOBAL);
    void *thread = _UPT_create(child);
    bool started = false;
    int status = 0, stops = atoi(argv[3]);
    while (waitpid(child, &status, 0) == child && WIFSTOPPED(status) && WSTOPSIG(status) == SIGTRAP) {
        unw_cursor_t frame;
        unw_init_remote(&frame, space, thread);
        started |= address_of(&frame) == strtoul(argv[2], NULL, 0);
        if (started && stops-- > 0)
            for (int depth = 0; address_of(&frame); depth++) {
                printf("#%d %#lx\n", depth, address_of(&frame));
                if (unw_step(&frame) <= 0) break;
            }
        ptrace(PTRACE_SINGLESTEP, child, NULL, NULL);
    }
    return status != 0;
}
