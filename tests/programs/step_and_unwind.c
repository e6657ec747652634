/* Single-step through hooked calls, and unwind to main from every instruction. Prints how many
 * steps there were, how many of them in generated code, and how many lost the stack. */
#include "stepping.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <unwind.h>

static volatile int stepping;
static long steps, generated, lost;
static void *return_to_main;

/* Their first instructions are a push, a call and a conditional jump: all move to the pad. */
int begins_with_push(int), begins_with_call(int), begins_with_jump(int);
#define FUNCTION(name, body)                                                                       \
    __asm__(".text\n.p2align 4\n.type " name ", @function\n" name ":\n.cfi_startproc\n" body       \
            "\n.cfi_endproc\n.size " name ", . - " name)
FUNCTION("begins_with_push", "push %rbx\n.cfi_adjust_cfa_offset 8\n.cfi_offset %rbx, -16\n"
                             "mov %edi, %ebx\n xor %eax, %eax\n call begins_with_call\n pop %rbx\n"
                             ".cfi_adjust_cfa_offset -8\n.cfi_restore %rbx\n ret");
FUNCTION("begins_with_call", "push %rax\n.cfi_adjust_cfa_offset 8\n call begins_with_jump\n"
                             "pop %rdx\n.cfi_adjust_cfa_offset -8\n ret");
FUNCTION("begins_with_jump", "test %edi, %edi\n jz 1f\n inc %edi\n1: jmp getppid@PLT");

static _Unwind_Reason_Code look_for_main(struct _Unwind_Context *context, void *found) {
    *(int *)found |= (void *)_Unwind_GetIP(context) == return_to_main;
    return _URC_NO_REASON;
}

static void on_step(int signal, siginfo_t *info, void *context) {
    void *address = (void *)registers_of(context)[REG_RIP];
    if (!stepping) {
        stop_stepping(context);
        return;
    }
    int found = 0;
    _Unwind_Backtrace(look_for_main, &found);
    steps++;
    Dl_info place = {0};
    generated += !dladdr(address, &place);
    if (!found && lost++ < 5)
        fprintf(stderr, "lost at %s+%#tx\n", place.dli_fname,
                (char *)address - (char *)place.dli_fbase);
}

/* The first calls take the slow paths, and later ones the fast paths. */
static __attribute__((noinline)) void call_often(int times, int step) {
    return_to_main = __builtin_return_address(0);
    stepping = step;
    if (step)
        start_stepping();
    for (int i = 0; i < times; i++)
        begins_with_push(i % 2);
    stepping = 0;
}

int main(void) {
    int found = 0;
    _Unwind_Backtrace(look_for_main, &found);
    on_each_step(on_step);
    call_often(2, 1);
    call_often(2000, 0);
    call_often(4, 1);
    printf("%ld %ld %ld\n", steps, generated, lost);
    return 0;
}
