// Functions whose compiled text is pasted into a scenario. -DONLY=N chooses one, which is called `f`.
// They call only `helper` and `rare`, which return their argument.

typedef long long i64;
typedef unsigned long long u64;

i64 helper(i64);
__attribute__((cold)) i64 rare(i64);

#if ONLY == 0
// A jump table.
i64 f(i64 n) {
    i64 sum = 1;
    for (int i = 0; i < 16; i++) {
        switch ((i + n) & 15) {
        case 0: sum += helper(1); break;
        case 1: sum ^= helper(sum) + 5; break;
        case 2: sum *= helper(7); break;
        case 3: sum -= 9 * helper(2); break;
        case 4: sum = sum * 4 + helper(3); break;
        case 5: sum = sum / 7 + helper(4); break;
        case 6: sum |= helper(64); break;
        case 7: sum = ~helper(sum); break;
        case 8: sum += helper(n) % 77; break;
        case 9: sum += helper(sum) >> 1; break;
        case 10: sum -= helper(sum) >> 2; break;
        case 11: sum += helper(sum * 3) & 0x12345678; break;
        case 12: sum += helper(i) * helper(sum); break;
        case 13: sum ^= helper(i) << 40; break;
        }
    }
    return sum;
}

#elif ONLY == 1
// Constants, strings and tables of addresses.
i64 f(i64 n) {
    static const short primes[] = {2, 3, 5, 7, 11, -13};
    static const char *const names[] = {"a; \"b\" # c // d", "\t\303\251\\/* e: \n"};
    double x = (double)(n & 7) * 3.25 + 1.0;
    float y = (float)x / 0.3f;
    i64 sum = *(const char *)helper((i64) "text");
    for (int i = 0; i < 2; i++)
        for (const char *c = names[helper(i)]; *c; c++) sum = sum * 3 + (unsigned char)*c;
    return sum + (i64)(x < y ? -x : y) + primes[helper(5)] + (u64)(y * 1e6);
}

#elif ONLY == 2
// Variables.
static int calls = 5;
static i64 table[40];
int shared;
i64 (*pointer)(i64) = helper;

i64 f(i64 n) {
    table[n & 31] += ++calls;
    shared = 0x12345678;
    i64 *entry = (i64 *)pointer((i64)&table[n & 31]);
    return *entry + table[3] + calls + shared + (pointer == rare);
}

#elif ONLY == 3
// A frame of no fixed size, which is realigned.
i64 f(i64 n) {
    volatile char small[(n & 63) + 1];
    _Alignas(64) volatile int big[200];
    small[n & 63] = 1;
    big[n & 7] = 2;
    return *(char *)helper((i64)&small[n & 63]) + big[n & 7] + (helper((i64)big) & 63);
}

#elif ONLY == 4
// Loops that become vector code.
i64 f(i64 n) {
    int a[32];
    unsigned char b[32];
    float c[32];
    for (int i = 0; i < 32; i++) a[i] = i * (int)n, b[i] = i + n;
    helper((i64)a + (i64)b);
    for (int i = 0; i < 32; i++) c[i] = a[i] * 0.5f - 3.0f;
    helper((i64)c);
    i64 sum = 0;
    for (int i = 0; i < 32; i++) sum += a[i] + b[i] + (c[i] > 0.0f);
    return sum;
}

#elif ONLY == 5
// A cold part, a trap and a tail call.
i64 f(i64 n) {
    i64 a = helper(n);
    if (a < 100) a += rare(a) * rare(n + 1);
    if (a == 777) __builtin_trap();
    return helper(a + n);
}

#elif ONLY == 6
// Integers of every width, atomics, and x87.
i64 f(i64 n) {
    volatile signed char c = -n;
    volatile unsigned short s = n * 999;
    volatile int i = n | 1;
    unsigned __int128 w = (unsigned __int128)n * 0xf23456789abcdef1;
#ifdef __x86_64__
    volatile long double l = n;
    l = 64 / (l - 3) - l * 3;
    if (l > 2) l = (2 - l) / (l / 34);
#else
    volatile double l = -30;
#endif
    int old = __atomic_load_n(&i, __ATOMIC_ACQUIRE);
    __atomic_compare_exchange_n(&i, &old, 3, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
    __atomic_fetch_add(&i, 1, __ATOMIC_SEQ_CST);
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    i64 bits = __builtin_ctzll(n * 8) + __builtin_clz(i) + __builtin_bswap32(i);
    return c / i + s % i + (i64)(w >> 62) + bits + (n << (c & 7)) + (n < 3) + (i64)l +
           helper((u64)n >> 3 | (u64)n << 59);
}
#endif
