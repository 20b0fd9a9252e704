// NAME is `win64` for that calling convention.

#include "driver.h"
#include <ffi.h>

static ffi_cif signature;
static long (*closure)(long, long);

static long add(long a, long b) { return a + b; }

static void answer(ffi_cif *unused, void *sum, void **terms, void *data) {
    (void)unused, (void)data;
    *(long *)sum = *(long *)terms[0] + *(long *)terms[1];
}

static void call(void) {
    long a = 1, b = 2, sum;
    ffi_call(&signature, (void (*)(void))closure, &sum, (void *[]){&a, &b});
    NEED(sum == 3);
}

static void call_back(void) { NEED(closure(1, 2) == 3); }

static void workload(void) {
    static ffi_type *parameters[] = {&ffi_type_slong, &ffi_type_slong};
    ffi_abi convention = FFI_DEFAULT_ABI;
#ifdef __x86_64__
    if (!strcmp(name, "win64")) convention = FFI_WIN64;
#endif
    NEED(ffi_prep_cif(&signature, convention, 2, &ffi_type_slong, parameters) == FFI_OK);
    closure = add;
    if (IS("call")) return warmed(call);
    ffi_closure *writable = ffi_closure_alloc(sizeof *writable, (void **)&closure);
    NEED(writable && ffi_prep_closure_loc(writable, &signature, answer, NULL, closure) == FFI_OK);
    NEED(IS("closure") || IS("both"));
    warmed(IS("closure") ? call_back : call);
}
