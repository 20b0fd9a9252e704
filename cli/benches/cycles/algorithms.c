/* Textbook algorithms, whose bottlenecks differ. */
typedef unsigned long u64;

#define ALGORITHM __attribute__((noipa)) static u64

enum { KEYS = 16384, SIDE = 48, BODIES = 60, SLOTS = 32768 };

static unsigned keys[KEYS], slots[SLOTS], crc_table[256];
static char composite[60000];
static double a[SIDE][SIDE], b[SIDE][SIDE], c[SIDE][SIDE], place[BODIES][3], speed[BODIES][3];
static struct node { struct node *left, *right; unsigned key; } nodes[KEYS / 2];
static u64 state = 88172645463325252;

static unsigned next(void) {
    state ^= state << 13;
    state ^= state >> 7;
    return state ^= state << 17;
}

ALGORITHM generate(void) {
    for (int i = 0; i < KEYS; i++) keys[i] = next() | 1;
    for (int i = 0; i < 256; i++) crc_table[i] = next();
    for (int i = 0; i < SIDE * SIDE; i++) a[i / SIDE][i % SIDE] = b[i % SIDE][i / SIDE] = i % 9;
    for (int i = 0; i < BODIES * 3; i++) place[i / 3][i % 3] = next() % 1000;
    return 0;
}

ALGORITHM checksum(const unsigned char *bytes, int count) {
    unsigned crc = -1;
    while (count--) crc = crc_table[(crc ^ *bytes++) & 255] ^ crc >> 8;
    return crc;
}

ALGORITHM hash_table(void) {
    u64 probes = 0;
    for (int i = 0; i < SLOTS; i++) slots[i] = 0;
    for (int i = 0; i < KEYS; i++) {
        unsigned at = keys[i] * 2654435761u >> 17;
        for (; slots[at]; probes++) at = (at + 1) % SLOTS;
        slots[at] = keys[i];
    }
    return probes;
}

ALGORITHM search_tree(void) {
    struct node *root = 0;
    for (int i = 0; i < KEYS / 2; i++) {
        struct node **link = &root;
        while (*link) link = keys[i] < (*link)->key ? &(*link)->left : &(*link)->right;
        *(*link = nodes + i) = (struct node){0, 0, keys[i]};
    }
    return root->key;
}

ALGORITHM quicksort(unsigned *items, int count) {
    while (count > 1) {
        unsigned pivot = items[count / 2];
        int low = 0, high = count - 1;
        while (low <= high) {
            while (items[low] < pivot) low++;
            while (items[high] > pivot) high--;
            if (low > high) break;
            unsigned moved = items[low];
            items[low++] = items[high];
            items[high--] = moved;
        }
        quicksort(items, high + 1);
        items += low, count -= low;
    }
    return 0;
}

ALGORITHM euclid(void) {
    u64 sum = 0;
    for (int i = 0; i < 2000; i++) {
        unsigned x = keys[i], y = keys[KEYS - 1 - i];
        while (y) { unsigned rest = x % y; x = y; y = rest; }
        sum += x;
    }
    return sum;
}

ALGORITHM sieve(void) {
    u64 primes = 0;
    for (unsigned i = 0; i < sizeof composite; i++) composite[i] = 0;
    for (unsigned i = 2; i < sizeof composite; i++) {
        if (composite[i]) continue;
        primes++;
        for (unsigned j = 2 * i; j < sizeof composite; j += i) composite[j] = 1;
    }
    return primes;
}

ALGORITHM matrices(void) {
    for (int i = 0; i < SIDE; i++)
        for (int k = 0; k < SIDE; k++)
            for (int j = 0; j < SIDE; j++) c[i][j] += a[i][k] * b[k][j];
    return c[1][2];
}

ALGORITHM gravity(void) {
    for (int step = 0; step < 4; step++)
        for (int i = 0; i < BODIES; i++)
            for (int j = 0; j < BODIES; j++) {
                double d[3], square = 1;
                for (int k = 0; k < 3; k++) d[k] = place[j][k] - place[i][k], square += d[k] * d[k];
                double pull = 1 / (square * __builtin_sqrt(square));
                for (int k = 0; k < 3; k++) speed[i][k] += d[k] * pull;
            }
    return speed[0][0] > 0;
}

ALGORITHM edit_distance(const unsigned char *one, const unsigned char *other) {
    int row[257];
    for (int j = 0; j <= 256; j++) row[j] = j;
    for (int i = 0; i < 256; i++) {
        int diagonal = row[0]++;
        for (int j = 1; j <= 256; j++) {
            int best = diagonal + ((one[i] ^ other[j - 1]) % 4 != 0);
            diagonal = row[j];
            if (diagonal + 1 < best) best = diagonal + 1;
            row[j] = row[j - 1] + 1 < best ? row[j - 1] + 1 : best;
        }
    }
    return row[256];
}

ALGORITHM fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

int main(void) {
    for (int round = 0; round < 4; round++) {
        const unsigned char *bytes = (const unsigned char *)keys;
        generate();
        checksum(bytes, sizeof keys);
        edit_distance(bytes, bytes + 256);
        hash_table(), search_tree(), euclid(), quicksort(keys, KEYS);
        sieve(), matrices(), gravity(), fibonacci(22);
    }
}
