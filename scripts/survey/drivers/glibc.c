// The parts of glibc and libgcc that have unusual frames. Each workload is one function here.

#include "driver.h"
#include <dlfcn.h>
#include <fenv.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

static jmp_buf target;
static ucontext_t first, second;
static int (*thread_local_value)(void);

_Noreturn void __longjmp_chk(jmp_buf, int);

static void print(void) { snprintf((char *)result, 99, "%f", 1e22 / 3); }
static void parse(void) { NEED(strtod("1.2345678901234567890123456789e-200", NULL) > 0); }

static void find_end(void) {
    void *(*volatile find)(const void *, int) = rawmemchr;
    NEED(find("a string of ordinary length", 0));
}

__attribute__((noipa)) static void leave(void) {
    if (IS("longjmp")) longjmp(target, 1);
    __longjmp_chk(target, 1);
}

static void jump(void) {
    if (!setjmp(target)) leave();
}

static void coroutine(void) { swapcontext(&second, &first); }

static void contexts(void) {
    static size_t used;
    getcontext(&second);
    second.uc_stack = (stack_t){.ss_sp = result + used, .ss_size = 1 << 16};
    NEED((used += 1 << 16) <= sizeof result);
    second.uc_link = &first;
    makecontext(&second, coroutine, 0);
    for (int i = 0; i < 2; i++) NEED(!swapcontext(&first, &second));
}

static void *nothing(void *argument) { return argument; }
static void ignore(int *signal) { (void)signal; __asm__ volatile(""); }

__attribute__((noipa)) static void *exit_early(void *argument) {
    __attribute__((cleanup(ignore))) int guard = 0;
    pthread_exit(argument);
}

static void thread(void) {
    pthread_t other;
    NEED(!pthread_create(&other, NULL, IS("thread") ? nothing : exit_early, NULL));
    NEED(!pthread_join(other, NULL));
}

static void handle(int signal) { ignore(&signal); }
static void signals(void) { NEED(signal(SIGUSR1, handle) != SIG_ERR && !raise(SIGUSR1)); }
static void bind_lazily(void) { NEED(getppid() >= 0); }
static void read_thread_local(void) { NEED(thread_local_value() == 7); }
static void load(void) { NEED(!dlclose(dlopen("libanl.so.1", RTLD_NOW))); }
static void miss_symbol(void) { NEED(!dlsym(RTLD_DEFAULT, "absent")); }

static void system_calls(void) {
    fenv_t environment;
    NEED(syscall(SYS_getpid) > 0 && write(-1, "", 0) < 0 && dup(-1) < 0);
    NEED(!fegetenv(&environment) && !feraiseexcept(FE_INEXACT) && !fesetenv(&environment));
}

static void workload(void) {
    static const struct {
        const char *kind;
        void (*work)(void);
    } ALL[] = {
        {"printf", print},      {"strtod", parse},       {"longjmp", jump},
        {"longjmp_chk", jump},  {"contexts", contexts},  {"thread", thread},
        {"thread-exit", thread}, {"signal", signals},    {"dlopen", load},
        {"dlsym", miss_symbol}, {"calls", system_calls}, {"rawmemchr", find_end},
    };
    if (IS("lazy")) return judged(bind_lazily);
    if (IS("tls")) {
        NEED(thread_local_value = dlsym(dlopen(name, RTLD_LAZY), "value"));
        judged(read_thread_local);
        return judged(read_thread_local);
    }
    for (size_t i = 0; i < COUNT(ALL); i++)
        if (IS(ALL[i].kind)) return warmed(ALL[i].work);
    fail("an unknown workload");
}
