/* `crowd N` has N threads live at once. `crowd N FOLDER` loads N copies of this file as libraries. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static pthread_barrier_t all_started;

__attribute__((noinline)) void work(void) {
    for (volatile int i = 0; i < 5000; i++) {}
}

static void *thread(void *unused) {
    pthread_barrier_wait(&all_started);
    work();
    return unused;
}

int main(int count, char **words) {
    int size = atoi(words[1]);
    if (count > 2) {
        for (int i = 0; i < size; i++) {
            char path[4096];
            snprintf(path, sizeof path, "%s/lib%d.so", words[2], i);
            ((void (*)(void))dlsym(dlopen(path, RTLD_NOW), "work"))();
        }
        return 0;
    }
    pthread_t threads[size];
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 256 << 10);
    pthread_barrier_init(&all_started, NULL, size);
    for (int i = 0; i < size; i++) pthread_create(threads + i, &small, thread, NULL);
    for (int i = 0; i < size; i++) pthread_join(threads[i], NULL);
}
