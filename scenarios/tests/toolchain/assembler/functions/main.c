// Prints what `f` returns on this machine.

#include <stdio.h>

long long f(long long);
long long helper(long long n) { return n; }
long long rare(long long n) { return n; }

int main(void) { printf("%lld", f(5)); }
