#include "driver.h"
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

static pcre2_code *pattern;
static pcre2_match_data *found;

static void match(void) {
    NEED(pcre2_match(pattern, input, size, 0, 0, found, NULL) == PCRE2_ERROR_NOMATCH);
}

static void workload(void) {
    PCRE2_SPTR source = (PCRE2_SPTR) "(\\w+)[@=](\\w+)[.,]\\d{4}";
    pattern = pcre2_compile(source, PCRE2_ZERO_TERMINATED, 0, &(int){0}, &(size_t){0}, NULL);
    NEED(IS("match") && pattern && !pcre2_jit_compile(pattern, PCRE2_JIT_COMPLETE));
    found = pcre2_match_data_create_from_pattern(pattern, NULL);
    judged(match);
}
