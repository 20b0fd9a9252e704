// Runs the script that KIND names.

#include "driver.h"
#include <luajit-2.1/lauxlib.h>
#include <luajit-2.1/lualib.h>

static const char *const SCRIPTS[][2] = {
    {"calls", "jit.off() for i = 1, 50 do"
              "  string.gsub('1234', '%d', function(digit) return digit end)"
              "  coroutine.wrap(function() coroutine.yield() end)() end"},
    {"errors", "for i = 1, 10 do pcall(error, i) end"},
    {"traces", "local sum = 0 for i = 1, 1e5 do sum = sum + i % 7 end"},
    {"ffi", "jit.off() local ffi = require('ffi') ffi.cdef('int abs(int);')"
            "for i = 1, 100 do ffi.C.abs(i) end"},
    {"callbacks", "local ffi = require('ffi')"
                  "ffi.cdef('void qsort(int *, size_t, size_t, int (*)(int *, int *));')"
                  "ffi.C.qsort(ffi.new('int[50]'), 50, 4, function(a, b) return a[0] - b[0] end)"},
};

static lua_State *state;

static void run(void) { NEED(!lua_pcall(state, 0, 0, 0)); }

static void workload(void) {
    size_t i = 0;
    while (!IS(SCRIPTS[i][0])) NEED(++i < COUNT(SCRIPTS));
    luaL_openlibs(state = luaL_newstate());
    NEED(!luaL_loadstring(state, SCRIPTS[i][1]));
    judged(run);
}
