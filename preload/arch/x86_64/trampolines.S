/* The code that runs before and after every hooked call. It knows nothing of the function's
 * signature, and must leave no trace in the program.
 *
 * It preserves every register but the flags: a compiler that can see a callee assumes that only
 * the registers which it really uses change. It touches no vector register, and neither does the C
 * code that it calls. The red zone belongs to nobody at a function's entry and after its return,
 * and signal handlers leave it alone, so values can wait there.
 *
 * Saving all registers for C would be a third of a call's cost. So a call that was guessed right is
 * recorded here, with five. It does what record/quick.h does, and keeps its invariants. */
#include "machine.h"
#include "preload/arch/offsets.h"

/* Below the return address. */
#define SAVED_R11 -8(%rsp) /* by the thunk, which then loads the hook into r11 */
#define TARGET -16(%rsp)   /* stubs.S calls through this */
#define STUB -24(%rsp)
#define SAVED_R10 -32(%rsp) /* these four are where SAVE_REGISTERS puts them */
#define SAVED_RAX -40(%rsp)
#define SAVED_RCX -64(%rsp)
#define SAVED_RDX -72(%rsp)
#define SAVED (8 * PTICK_SAVED_RETURN)

.macro FUNCTION name
    .p2align 6
    .globl \name
    .hidden \name
    .type \name, @function
\name:
    .cfi_startproc
.endm

.macro END name
    .cfi_endproc
    .size \name, . - \name
.endm

/* In the order of offsets.h, and all but those that are listed. */
.macro SAVE_REGISTERS but:vararg
    sub $SAVED, %rsp
    .cfi_adjust_cfa_offset SAVED
    .set at, 0
    .irp register, rdi, rsi, rdx, rcx, r8, r9, rax, r10
    .set is_saved, 0
    .irp saved, \but
    .ifc \register, \saved
    .set is_saved, 1
    .endif
    .endr
    .ifeq is_saved
    mov %\register, at(%rsp)
    .endif
    .set at, at + 8
    .endr
.endm

/* This leaves the flags alone. */
.macro RESTORE_REGISTERS
    .set at, 0
    .irp register, rdi, rsi, rdx, rcx, r8, r9, rax, r10
    mov at(%rsp), %\register
    .set at, at + 8
    .endr
    mov SAVED + SAVED_R11, %r11
.endm

/* Call C, with the registers saved, and go on where it says. */
.macro ENTER_BY function
    mov %r11, %rdi
    mov %rsp, %rsi
    call \function
    mov %rax, SAVED + STUB
    mov %rdx, SAVED + TARGET
    test %rax, %rax
    RESTORE_REGISTERS
    jz 1f
    add $SAVED + 8, %rsp /* with the return address, which the stub has in its slot */
    .cfi_adjust_cfa_offset -SAVED - 8
    jmp *-8 + STUB
    .cfi_adjust_cfa_offset SAVED + 8
1:  add $SAVED, %rsp
    .cfi_adjust_cfa_offset -SAVED
    jmp *TARGET
.endm

.macro LEAVE_BY function
    mov %rsp, %rdi
    call \function
    RESTORE_REGISTERS
    add $SAVED, %rsp
    .cfi_adjust_cfa_offset -SAVED
    ret
.endm

/* r10 = this thread's recorder, if its gate is open. These two use rax. */
.macro FIND_RECORDER otherwise
    mov ptick_this_recorder@gottpoff(%rip), %r10
    mov %fs:(%r10), %r10
    mov ptick_alive(%rip), %rax
    cmp %rax, RECORDER_GATE(%r10)
    jne \otherwise
.endm

/* Has the process been paused or reset? */
.macro CHECK_CONTROL otherwise
    mov RECORDER_CONTROL(%r10), %rax
    mov (%rax), %eax
    cmp %eax, RECORDER_CONTROL_SEEN(%r10)
    jne \otherwise
.endm

/* rax = the cycle counter. These two use rdx. */
.macro READ_CLOCK
    rdtsc
    shl $32, %rdx
    or %rdx, %rax
.endm

.macro EXPECT guess
    lea \guess, %rdx
    mov %rdx, RECORDER_GUESS(%r10)
    mov (%rdx), %rdx
    prefetcht0 (%rdx)
    prefetcht0 NODE_SHOWN(%rdx)
.endm

.macro RELEASE_AND_RESTORE
    movq $GATE_OPEN, RECORDER_GATE(%r10)
    mov SAVED_RAX, %rax
    mov SAVED_RCX, %rcx
    mov SAVED_RDX, %rdx
    mov SAVED_R10, %r10
    mov SAVED_R11, %r11
.endm

/* The neighbours of the frame in rcx. */
#define ABOVE(field) FRAME_SIZE + field(%rcx)
#define BELOW(field) -FRAME_SIZE + field(%rcx)

    .text

FUNCTION ptick_enter_timed
    mov %rax, SAVED_RAX
    mov %r10, SAVED_R10
    FIND_RECORDER .Lenter_unheld
    mov %rsp, RECORDER_GATE(%r10)
    CHECK_CONTROL .Lenter_release
    mov RECORDER_TOP(%r10), %rax
    cmp RECORDER_LAST(%r10), %rax
    jae .Lenter_release
    subq $1, RECORDER_EVENTS_UNTIL_CHECK(%r10)
    js .Lenter_release
    mov %rcx, SAVED_RCX /* not only in the frame: the program must not depend on that */
    mov %rdx, SAVED_RDX
    .set at, FRAME_SIZE + FRAME_ARGS
    .irp register, rdi, rsi, rdx, rcx
    mov %\register, at(%rax)
    .set at, at + 8
    .endr
    mov %rax, %rcx

    mov RECORDER_GUESS(%r10), %rax
    mov (%rax), %rax
    mov (%rsp), %rdx
    cmp %rdx, NODE_SITE(%rax)
    jne .Lenter_aside
    mov HOOK_PROBE(%r11), %rdx
    cmp %rdx, NODE_PROBE(%rax)
    jne .Lenter_aside
    mov FRAME_PATH(%rcx), %rdx
    cmp %rdx, NODE_PARENT(%rax)
    jne .Lenter_aside
    mov NODE_STUB(%rax), %rdx
    mov %rdx, STUB
    neg %rdx /* carries if there is a stub */
    mov FRAME_SP(%rcx), %rdx
    sbb %rsp, %rdx
    cmp NODE_REACH(%rax), %rdx
    jae .Lenter_aside

    mov HOOK_TARGET(%r11), %rdx
    mov %rdx, TARGET
    prefetcht0 NODE_FRESH(%rax)
    EXPECT NODE_AFTER_BEGIN(%rax)
    addq $1, NODE_BEGUN(%rax)
    add $FRAME_SIZE, %rcx
    mov %rsp, FRAME_SP(%rcx)
    mov %rax, FRAME_NODE(%rcx)
    mov NODE_PATH(%rax), %rdx
    mov %rdx, FRAME_PATH(%rcx)
    movq $0, FRAME_INSIDE(%rcx)
    lea NODE_SHOWN(%rax), %r11
    READ_CLOCK
    mov FRAME_SHOWN(%rcx), %rdx
    mov %rax, FRAME_START(%rcx)
    mov %rax, OPEN_CALL_START(%rdx)
    mov %r11, OPEN_CALL_NODE(%rdx)
    mov ptick_paused_ticks@gottpoff(%rip), %rdx
    sub %fs:(%rdx), %rax
    mov %rax, FRAME_ORIGIN(%rcx)
    mov %rcx, RECORDER_TOP(%r10)
    RELEASE_AND_RESTORE
    cmpq $0, STUB
    je 1f
    add $8, %rsp
    .cfi_adjust_cfa_offset -8
    jmp *-8 + STUB
    .cfi_adjust_cfa_offset 8
1:  jmp *TARGET

.Lenter_aside:
    SAVE_REGISTERS rax, rcx, rdx, r10
    mov %r10, %rdx
    ENTER_BY ptick_enter_aside
.Lenter_release:
    movq $GATE_OPEN, RECORDER_GATE(%r10)
.Lenter_unheld:
    SAVE_REGISTERS rax, r10
    ENTER_BY ptick_on_timed_entry
END ptick_enter_timed

FUNCTION ptick_enter_generic
    SAVE_REGISTERS
    ENTER_BY ptick_on_entry
END ptick_enter_generic

/* For --count-only and --sample. Each update is one instruction, so the gate can stay open. */
FUNCTION ptick_enter_counted
    mov %rax, SAVED_RAX
    mov %r10, SAVED_R10
    FIND_RECORDER 1f
    CHECK_CONTROL 1f
    mov HOOK_PROBE_INDEX(%r11), %eax
    cmp RECORDER_COUNTING_LIMIT(%r10), %eax
    jae 1f
    mov RECORDER_COUNTING_NODES(%r10), %r10
    mov (%r10, %rax, 8), %rax
    test %rax, %rax
    jz 1f
    decl NODE_SKIP(%rax)
    js 1f
    incq NODE_UNTIMED(%rax)
    mov HOOK_TARGET(%r11), %rax
    mov %rax, TARGET
    mov SAVED_R10, %r10
    mov SAVED_RAX, %rax
    mov SAVED_R11, %r11
    jmp *TARGET
1:  mov SAVED_R10, %r10
    mov SAVED_RAX, %rax
    jmp ptick_enter_generic
END ptick_enter_counted

/* End the frame in rcx, whose node is in r11, at the stamp in rax. rax becomes the duration. */
.macro POP_FRAME
    mov ptick_paused_ticks@gottpoff(%rip), %rdx
    sub %fs:(%rdx), %rax
    sub FRAME_ORIGIN(%rcx), %rax
    mov NODE_QUIET_BELOW(%r11), %edx
    cmp %rdx, %rax
    jae .Lleave_not_quiet
    movzwl NODE_FRESH_COUNT(%r11), %edx
    cmp $FRESH_VALUES, %edx
    jae .Lleave_not_quiet
    mov %ax, NODE_FRESH(%r11, %rdx, 2)
    inc %edx
    mov %dx, NODE_FRESH_COUNT(%r11)
    add %rax, NODE_SUM(%r11)
    add %rax, BELOW(FRAME_INSIDE)
    mov %rax, %rdx
    sub FRAME_INSIDE(%rcx), %rdx
    add %rdx, NODE_SELF(%r11)
    mov BELOW(FRAME_START), %rdx
    cmp %rdx, NODE_CALLER_START(%r11)
    mov %rdx, NODE_CALLER_START(%r11)
    mov $0, %edx
    cmove NODE_SHARE_TICKS(%r11), %rdx
    lea (%rdx, %rax), %rdx
    mov %rdx, NODE_SHARE_TICKS(%r11)
    mov $0, %edx
    cmove NODE_SHARE_CALLS(%r11), %rdx
    inc %rdx
    mov %rdx, NODE_SHARE_CALLS(%r11)
    mov FRAME_SHOWN(%rcx), %rdx
    movq $0, OPEN_CALL_NODE(%rdx)
    sub $FRAME_SIZE, %rcx
    mov %rcx, RECORDER_TOP(%r10)
.endm

/* Turn rax from that duration back into the stamp. */
.macro BACK_TO_STAMP origin
    mov ptick_paused_ticks@gottpoff(%rip), %rdx
    add %fs:(%rdx), %rax
    add \origin, %rax
.endm

/* A stub jumps here once it has pushed the real return address, so the stack is as it was at the
 * function's entry. */
FUNCTION ptick_leave
    mov %rax, SAVED_RAX
    mov %rcx, SAVED_RCX
    mov %rdx, SAVED_RDX
    mov %r10, SAVED_R10
    mov %r11, SAVED_R11
    FIND_RECORDER .Lleave_unheld
    subq $1, RECORDER_EVENTS_UNTIL_CHECK(%r10)
    js .Lleave_unheld
    mov %rsp, RECORDER_GATE(%r10)
    READ_CLOCK
    mov RECORDER_TOP(%r10), %rcx
.Lleave_frame:
    cmp %rsp, FRAME_SP(%rcx)
    jne .Lleave_aside
    mov FRAME_NODE(%rcx), %r11
    mov (%rsp), %rdx
    cmp %rdx, NODE_SITE(%r11)
    jne .Lleave_tail_call
    POP_FRAME
    EXPECT NODE_AFTER_END(%r11)
    RELEASE_AND_RESTORE
    ret

.Lleave_tail_call: /* It ends at the same moment as the call that made it. */
    cmp %rdx, NODE_RETURN_TO(%r11)
    jne .Lleave_aside
    cmpq $0, NODE_STUB(%r11)
    jne .Lleave_aside
    POP_FRAME
    BACK_TO_STAMP ABOVE(FRAME_ORIGIN)
    jmp .Lleave_frame
.Lleave_not_quiet:
    BACK_TO_STAMP FRAME_ORIGIN(%rcx)
.Lleave_aside:
    SAVE_REGISTERS rax, rcx, rdx, r10
    mov %rax, %rsi
    mov %r10, %rdx
    LEAVE_BY ptick_leave_aside
.Lleave_unheld:
    SAVE_REGISTERS rax, rcx, rdx, r10
    LEAVE_BY ptick_on_exit
END ptick_leave

    .section .note.GNU-stack, "", @progbits
