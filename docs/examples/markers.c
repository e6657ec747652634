/* Regions, a range that ends on another thread, a counter, and a pause. */
#include <pthread.h>
#include <ptick/ptick.h>
#include <stdio.h>
#include <unistd.h>

static void *answer(void *request) {
    PTICK_SCOPE("answer");
    usleep(200);
    ptick_range_end(*(ptick_handle *)request);
    return NULL;
}

static void serve(int number) {
    char name[32];
    snprintf(name, sizeof name, "parse kind %d", number % 2);
    ptick_handle request = ptick_range_begin("request");
    ptick_begin(name);
    ptick_counter_add("bytes in", 100);
    ptick_end(name);

    pthread_t worker;
    pthread_create(&worker, NULL, answer, &request);
    pthread_join(worker, NULL);
}

int main(void) {
    ptick_pause();
    serve(0); /* the warm-up counts nowhere */
    ptick_resume();

    PTICK_BEGIN("serve");
    for (int i = 0; i < 10; i++)
        serve(i);
    PTICK_END("serve");
    return 0;
}
