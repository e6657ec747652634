#include <pthread.h>
#include <stdio.h>
#include <thread>

#include "lib.h"

static pthread_key_t key;
static u64 trail;

struct Local {
    u64 value = 0;
    ~Local() {
        printf("%lx\n", trail = flush_local(trail + value));
    }
};

static thread_local Local local;
static thread_local int rounds;

static void key_destructor(void *value) {
    trail = flush_key(trail + rounds);
    if (++rounds < 4)
        pthread_setspecific(key, value);
}

int main() {
    pthread_key_create(&key, key_destructor);
    local.value = 99;
    for (int i = 0; i < 83; i++) {
        std::thread([i] {
            local.value = i;
            pthread_setspecific(key, &trail);
        }).join();
    }
    return 0;
}
