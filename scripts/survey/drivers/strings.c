// Every variant of glibc's string functions that the processor can run, from the list that glibc
// keeps for its own tests. NAME narrows that to the variants whose names contain it.

#include "driver.h"
#include <dlfcn.h>
#include <locale.h>
#include <stdbool.h>
#include <wchar.h>

struct variant {
    const char *name;
    void *code;
    bool is_usable;
};

size_t __libc_ifunc_impl_list(const char *function, struct variant *list, size_t room);

// The letters are arguments: a destination, a source, its twin, a character that is absent, zero,
// a count, the room in the destination, a locale, and a short set of characters.
static const char *const FUNCTIONS[][2] = {
    {"dsn", "memcpy memmove mempcpy strncpy stpncpy strncat"},
    {"dsnr", "__memcpy_chk __memmove_chk __mempcpy_chk"},
    {"dcn", "memset wmemset"},
    {"dcnr", "__memset_chk __wmemset_chk"},
    {"ds", "strcpy stpcpy strcat wcscpy"},
    {"stn", "memcmp __memcmpeq strncmp strncasecmp wcsncmp wmemcmp strcmp strcasecmp wcscmp"},
    {"stl", "strcasecmp_l"},
    {"stnl", "strncasecmp_l"},
    {"scn", "memchr memrchr wmemchr strchr strchrnul strrchr wcschr wcsrchr"},
    {"s0", "rawmemchr"},
    {"sn", "strlen strnlen wcslen wcsnlen"},
    {"sa", "strspn strcspn strpbrk strstr"},
};

static uintptr_t (*code)(uintptr_t, uintptr_t, uintptr_t, uintptr_t), arguments[4];

static void call(void) { code(arguments[0], arguments[1], arguments[2], arguments[3]); }

static void drive(const char *letters, size_t length, size_t misalignment) {
    static locale_t locale;
    unsigned char *source = input + misalignment, *twin = input + sizeof input / 2 + 4;
    memset(memset(source, 'a', length) + length, 0, 8);
    memcpy(twin, source, length + 8);
    *result = 0;
    locale = locale ?: newlocale(LC_ALL_MASK, "C", NULL);
    const uintptr_t values[128] = {
        ['d'] = (uintptr_t)result, ['s'] = (uintptr_t)source, ['t'] = (uintptr_t)twin,
        ['c'] = 'z',               ['n'] = length,            ['r'] = sizeof result / 4,
        ['l'] = (uintptr_t)locale, ['a'] = (uintptr_t) "xyz",
    };
    for (size_t i = 0; letters[i]; i++) arguments[i] = values[(int)letters[i]];
    judged(call);
}

static void drive_lengths(const char *letters) {
    if (IS("once")) return drive(letters, size, 0);
    NEED(IS("lengths"));
    for (size_t length = 4; length <= size; length *= 6) drive(letters, length, 0);
    drive(letters, 40, (4096 - 8 - (uintptr_t)input) % 4096);  // Across the end of a page.
}

static void workload(void) {
    for (size_t row = 0; row < COUNT(FUNCTIONS); row++) {
        for (char *rest = strdup(FUNCTIONS[row][1]), *function; (function = strsep(&rest, " "));) {
            struct variant list[32] = {{function, dlsym(RTLD_DEFAULT, function), true}};
            size_t count = __libc_ifunc_impl_list(function, list, COUNT(list)) ?: 1;
            for (size_t i = 0; i < count; i++)
                if (list[i].is_usable && strstr(list[i].name, name) && (code = list[i].code))
                    drive_lengths(FUNCTIONS[row][0]);
        }
    }
}
