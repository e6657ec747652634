/* Looks at its own histograms at each instruction of a reset, where a signal handler might jump
 * away. Prints the steps at which one had a list, and those at which one had lost it. */
#include "stepping.h"

#include <stdio.h>
#include <string.h>

#include "core/arena/layout.h"

static struct ptick_image *image;
static volatile long stepping, whole, broken;

__attribute__((noipa)) long work(long x) {
    return x + 1;
}

static __attribute__((noipa)) void call(int times) {
    while (times--)
        stepping = work(stepping) - 1;
}

static void on_step(int signal, siginfo_t *info, void *context) {
    if (!stepping)
        stop_stepping(context);
    for (const struct ptick_arena_item *item = image->threads.newest; item; item = item->next)
        for (const struct ptick_arena_node *node = ((struct ptick_arena_thread *)item)->nodes; node;
             node = node->next)
            *(node->time.list ? &whole : &broken) += node->time.list_room > 0;
}

int main(void) {
    char line[512], *start = NULL;
    for (FILE *maps = fopen("/proc/self/maps", "r"); fgets(line, sizeof line, maps);)
        if (strstr(line, "memfd:") && strstr(line, " 00000000 "))
            sscanf(line, "%p", (void **)&start);
    image = (struct ptick_image *)(start + PTICK_ARENA_OWNER);
    call(1000);
    image->control += PTICK_GENERATION;
    on_each_step(on_step);
    stepping = 1;
    start_stepping();
    call(1);
    stepping = 0;
    call(1000);
    printf("%ld %ld\n", whole, broken);
}
