/* Small loops, each held back by one thing. */
#include <stdlib.h>

typedef unsigned long u64;

#define LOOP __attribute__((noipa)) static u64
#define KEEP(x) __asm__ volatile("" : "+r"(x))

enum { NEAR = 2048, FAR = 32768, ROUNDS = 20000 };

static u64 near[NEAR], far[FAR], seed = 1;
static unsigned char noise[ROUNDS];

static u64 next(void) { return (seed = seed * 6364136223846793005 + 1) >> 33; }

LOOP independent(u64 a, u64 b, u64 c) {
    for (int i = 0; i < 2 * ROUNDS; i++) { a += 3; b ^= i; c -= 5; KEEP(a); KEEP(b); KEEP(c); }
    return a + b + c;
}

LOOP multiplications(u64 x) {
    for (int i = 0; i < ROUNDS; i++) x = x * x * x + 1;
    return x;
}

LOOP divisions(u64 x) {
    for (int i = 0; i < ROUNDS / 2; i++) x = 1000000007 / (x % 1000 + 1) + i;
    return x;
}

LOOP floating_point(double x) {
    for (int i = 0; i < ROUNDS; i++) x = x * 0.999 + 1.5;
    return x;
}

LOOP square_roots(double x) {
    for (int i = 0; i < ROUNDS / 4; i++) x = __builtin_sqrt(x + 2) / 1.1;
    return x;
}

LOOP through_memory(volatile u64 *cell, u64 mask) {
    for (int i = 0; i < ROUNDS; i++) cell[i & mask] += i;
    return *cell;
}

LOOP branches(u64 x) {
    for (int i = 0; i < ROUNDS; i++)
        if (noise[i] & 1) { x += 3; KEEP(x); }
    return x;
}

LOOP pattern(u64 x) {
    for (int i = 0; i < ROUNDS; i++)
        if (i % 4 == 1) { x += 3; KEEP(x); }
    return x;
}

LOOP chase_near(u64 at) {
    for (int i = 0; i < ROUNDS; i++) at = near[at];
    return at;
}

LOOP chase_far(u64 at) {
    for (int i = 0; i < ROUNDS; i++) at = far[at];
    return at;
}

LOOP stream(u64 sum) {
    for (int i = 0; i < FAR; i++) { sum += far[i]; KEEP(sum); }
    return sum;
}

LOOP one(u64 x) { return x + 1; }
LOOP two(u64 x) { return x ^ 2; }

LOOP calls(u64 x) {
    for (int i = 0; i < ROUNDS; i++) x = one(x);
    return x;
}

LOOP indirect_calls(u64 x) {
    static u64 (*const volatile either[])(u64) = {one, two};
    for (int i = 0; i < ROUNDS / 2; i++) x = either[noise[i] >> 1 & 1](x);
    return x;
}

/* One cycle through all the places, in a random order. */
LOOP shuffle(u64 *links, int count) {
    for (int i = 0; i < count; i++) links[i] = i;
    for (int i = count - 1; i > 0; i--) {
        u64 other = next() % i, link = links[i];
        links[i] = links[other];
        links[other] = link;
    }
    return 0;
}

LOOP scramble(void) {
    for (int i = 0; i < ROUNDS; i++) noise[i] = next();
    return 0;
}

int main(void) {
    u64 x = shuffle(near, NEAR) + shuffle(far, FAR), cell = 0;
    for (int round = 0; round < 15; round++) {
        x += scramble() + independent(x, 1, 2) + multiplications(x) + divisions(x);
        x += floating_point(round) + square_roots(round) + through_memory(&cell, 0);
        x += branches(x) + pattern(x) + chase_near(round) + chase_far(round) + stream(x);
        x += calls(x) + indirect_calls(x);
    }
}
