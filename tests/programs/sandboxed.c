/* sandboxed prctl|syscall|lenient|strict: call `work` 100 times, enter a seccomp sandbox, and call
 * it 100 times more from each of 200 depths. All but `lenient` kill it for any system call that it
 * does not make itself. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <setjmp.h>
#include <stddef.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define IF_CALL(number, action) BPF_JUMP(BPF_JMP | BPF_JEQ, number, 0, 1), BPF_STMT(BPF_RET, action)

static jmp_buf escape;

__attribute__((noipa)) long work(long x) {
    return x * 3 + 1;
}

__attribute__((noipa)) long descend(long depth) {
    for (int i = 0; i < 100; i++)
        work(i);
    if (depth == 1)
        longjmp(escape, 1);
    return work(descend(depth - 1));
}

static long enter_sandbox(const char *how) {
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_ABS, offsetof(struct seccomp_data, nr)),
        IF_CALL(SYS_write, SECCOMP_RET_ALLOW),
        IF_CALL(SYS_exit_group, SECCOMP_RET_ALLOW),
        IF_CALL(SYS_clock_gettime, SECCOMP_RET_KILL_PROCESS),
        IF_CALL(SYS_sigaltstack, SECCOMP_RET_TRAP),
        BPF_STMT(BPF_RET, strcmp(how, "lenient") ? SECCOMP_RET_KILL_PROCESS : SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof code / sizeof *code, code};
    if (!strcmp(how, "strict"))
        return prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT);
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    if (!strcmp(how, "prctl"))
        return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
    return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter);
}

int main(int argc, char **argv) {
    for (int i = 0; i < 100; i++)
        work(i);
    if (enter_sandbox(argv[argc - 1]))
        return 77;
    if (!setjmp(escape))
        descend(200);
    long written = write(STDOUT_FILENO, "done\n", 5);
    if (!strcmp(argv[argc - 1], "strict"))
        syscall(SYS_exit, written != 5);
    return written != 5;
}
