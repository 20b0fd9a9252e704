// A library for glibc.c to load. Its variable is too large for the static block of TLS.

__thread int values[4096] = {7};

int value(void) { return values[0]; }
