/* A compiler's phases: a range between two snapshots, a pool of workers and a collection. */
#define _GNU_SOURCE 1
#include <pthread.h>
#include <ptick/ptick.h>
#include <unistd.h>

static void *worker(void *pool) {
    pthread_setname_np(pthread_self(), "writer");
    for (int i = 0; i < 3; i++) {
        usleep(2000); /* waiting for a task */
        ptick_task_begin(*(ptick_handle *)pool);
        usleep(1000);
        ptick_task_end(*(ptick_handle *)pool);
    }
    return NULL;
}

int main(void) {
    struct ptick_snapshot before, after;
    ptick_snapshot_take(&before);
    usleep(3000);
    ptick_pause_event("young collection", "end of minor GC", "allocation failure", 1500000);
    ptick_snapshot_take(&after);
    ptick_snapshot_range(&before, &after, "typer", "main thread");

    PTICK_BEGIN("backend");
    ptick_handle pool = ptick_pool_create("class files");
    pthread_t workers[2];
    for (int i = 0; i < 2; i++)
        pthread_create(&workers[i], NULL, worker, &pool);
    for (int i = 0; i < 2; i++)
        pthread_join(workers[i], NULL);
    PTICK_END("backend");
    return 0;
}
