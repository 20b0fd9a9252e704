// Calls the function of raises.ml that KIND names.

#include "driver.h"
#include <caml/callback.h>

static void call(void) { caml_callback(*caml_named_value(kind), Val_long(size)); }

static void workload(void) {
    caml_startup((char *[]){"ocaml", NULL});
    NEED(caml_named_value(kind));
    judged(call);
}
