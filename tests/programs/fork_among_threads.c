/* Fork again and again, while threads make calls, come and go, and load and unload an object.
 * Prints how often `work` was called in this process. Each child calls it ten times. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static atomic_long calls;
static atomic_int done;

__attribute__((noipa)) long work(long x) {
    return x * 3 + 1;
}

static void *call_a_while(void *unused) {
    for (int i = 0; i < 100; i++)
        calls += work(0);
    return unused;
}

static void *start_threads(void *unused) {
    for (pthread_t thread; !done; pthread_join(thread, NULL))
        pthread_create(&thread, NULL, call_a_while, NULL);
    return unused;
}

static void *load_and_unload(void *path) {
    while (!done) {
        void *plugin = dlopen(path, RTLD_LAZY);
        ((long (*)(long))dlsym(plugin, "plugged"))(1);
        dlclose(plugin);
    }
    return NULL;
}

int main(int argc, char **argv) {
    pthread_t starter, loader;
    pthread_create(&starter, NULL, start_threads, NULL);
    pthread_create(&loader, NULL, load_and_unload, argv[1]);
    for (int i = 0, status; i < atoi(argv[2]); i++) {
        if (!fork()) {
            alarm(20);
            for (int j = 0; j < 10; j++)
                work(j);
            _exit(0);
        }
        if (wait(&status) < 0 || status)
            return 1;
    }
    done = 1;
    pthread_join(starter, NULL);
    pthread_join(loader, NULL);
    printf("%ld\n", (long)calls);
    return 0;
}
