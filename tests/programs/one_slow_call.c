/* A million quick lookups and one slow one, a file, a thread and a child process. */
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include <ptick/ptick.h>

enum { SLOW_KEY = 777777 };

static volatile long sink;

__attribute__((noipa)) void lookup(long key) {
    if (key == SLOW_KEY)
        usleep(200000);
    sink = key;
}

__attribute__((noipa)) static void serve(void) {
    PTICK_SCOPE("serve");
    for (long key = 0; key < 1000000; key++)
        lookup(key); /* the call site */
}

static void *save(void *unused) {
    PTICK_SCOPE("save");
    char *volatile block = calloc(1, 4096);
    int file = open("saved", O_WRONLY | O_CREAT, 0600);
    for (int i = 0; i < 5; i++)
        sink = write(file, block, 4096);
    close(file);
    free(block);
    return unused;
}

int main(void) {
    serve();
    pthread_t thread;
    pthread_create(&thread, NULL, save, NULL);
    pthread_join(thread, NULL);
    PTICK_END("never begun");
    ptick_counter_add("keys", 1000000);
    ptick_pause_event("collect", "minor", "full", 5000);
    if (fork() == 0) {
        lookup(1);
        exit(3);
    }
    wait(NULL);
    return 0;
}
