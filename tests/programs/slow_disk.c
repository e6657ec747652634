/* slow_disk FILE MS COMMAND...: while FILE exists, each fdatasync of the command and its children
 * takes MS milliseconds longer. The caller waits in the kernel, as it would for a disk. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static void serve(pid_t command, int listener, const char *file, long ms) {
    while (getppid() == command) {
        struct seccomp_notif call = {0};
        if (poll(&(struct pollfd){listener, POLLIN}, 1, 100) <= 0 ||
            ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) < 0)
            continue;
        if (access(file, F_OK) == 0)
            usleep((useconds_t)ms * 1000);
        struct seccomp_notif_resp done = {.id = call.id};
        ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &done);
    }
}

int main(int argc, char **argv) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_fdatasync, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    int listener = (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                                SECCOMP_FILTER_FLAG_NEW_LISTENER, &filter);
    if (argc < 4 || listener < 0) {
        perror("seccomp");
        return 77;
    }
    pid_t command = getpid();
    if (fork() == 0) {
        close(STDOUT_FILENO);
        close(STDERR_FILENO);
        serve(command, listener, argv[1], strtol(argv[2], NULL, 10));
        return 0;
    }
    execvp(argv[3], argv + 3);
    return 127;
}
