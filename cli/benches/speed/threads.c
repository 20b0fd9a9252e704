/* The workload on four threads, which share the rounds that the argument gives. */
#include <pthread.h>
#include <stdlib.h>

unsigned long long run(unsigned long long rounds);

static void *work(void *rounds) { return (void *)run((long)rounds); }

int main(int count, char **words) {
    pthread_t threads[4];
    for (int i = 0; i < 4; i++) pthread_create(threads + i, NULL, work, (void *)(atol(words[1]) / 4));
    for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
}
