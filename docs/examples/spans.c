/* A program that knows nothing of ptick, but for asking after the span "startup". */
#include <fcntl.h>
#include <pthread.h>
#include <ptick/ptick.h>
#include <stdio.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void *close_later(void *file) {
    usleep(2000);
    close(*(int *)file);
    return NULL;
}

int main(void) {
    for (int i = 0; i < 5; i++) {
        int file = open("/dev/null", O_RDONLY);
        pthread_mutex_lock(&lock);
        usleep(1000);
        pthread_mutex_unlock(&lock);

        pthread_t closer;
        pthread_create(&closer, NULL, close_later, &file);
        pthread_join(closer, NULL);
    }
    int leaked = open("/dev/null", O_RDONLY);
    if (ptick_span_get_state("startup") == PTICK_SPAN_CLOSED)
        puts("startup is over");
    return leaked < 0;
}
