/* endings HOW [CHILDREN]: call `work` 100 times, and then end in one of many ways. */
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

__attribute__((noipa)) long work(long x) {
    return x * 3 + 1;
}

static void work_a_while(void) {
    for (int i = 0; i < 100; i++)
        work(i);
}

static void fork_workers(int count) {
    for (int i = 0; i < count; i++) {
        if (!fork()) {
            work_a_while();
            exit(0);
        }
    }
    while (wait(NULL) > 0)
        continue;
}

int main(int argc, char **argv) {
    const char *how = argv[argc > 1];
    work_a_while();
    if (!strcmp(how, "_exit"))
        _exit(3);
    if (!strcmp(how, "quick_exit"))
        quick_exit(3);
    if (!strcmp(how, "exec"))
        return execl(argv[0], argv[0], "return", NULL);
    if (!strcmp(how, "failed-exec"))
        return execl("/nonexistent", "", NULL) != -1;
    if (!strcmp(how, "daemon"))
        return daemon(0, 1) || (work_a_while(), 0);
    if (!strcmp(how, "close-stderr"))
        return fclose(stderr);
    if (!strcmp(how, "close-all"))
        closefrom(0);
    if (!strcmp(how, "fork"))
        fork_workers(atoi(argv[2]));
    return 0;
}
