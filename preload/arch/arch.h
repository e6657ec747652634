/* arch.h: what a CPU must supply to catch calls and returns. patch.h has the part that rewrites
 * code. The build puts the CPU's folder on the include path, for "machine.h". */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "machine.h"

/* What is left of a return address without its signature. */
#define PTICK_ADDRESS_MASK (((uintptr_t)1 << PTICK_ADDRESS_BITS) - 1)

struct hook;
struct recorder;

/* Where a hook's thunk jumps, with the hook in a scratch register. Each preserves every register
 * and ends at the hook's target. The first asks ptick_on_timed_entry and the third ptick_on_entry.
 * The second counts a call by itself, and else goes on as the third. */
void ptick_enter_timed(void);
void ptick_enter_counted(void);
void ptick_enter_generic(void);

/* The stubs, and the real return address of each. */
extern const char ptick_stubs[PTICK_STUBS * PTICK_STUB_SIZE];
extern uintptr_t ptick_stub_returns[PTICK_STUBS];

/* The thunk of each of ptick_import_hooks. */
extern const char ptick_import_thunks[PTICK_IMPORT_HOOKS * PTICK_THUNK_SIZE];

/* Look at what the CPU offers. */
void ptick_arch_init(void);

/* False on a system where unwinders would lose their way in a stub. */
bool ptick_arch_can_use_stubs(void);

/* PROT_EXEC, and whatever else the loader has guarded an object's code with. */
int ptick_arch_code_protection(uintptr_t base, const Elf64_Phdr *segments, size_t count);

/* Call `function` on another stack, in the default floating-point mode, and put all vector and
 * floating-point state back afterwards. Works before ptick_arch_init too. */
void ptick_arch_call_on_stack(void (*function)(void *), void *argument, void *stack_top);

/* The registers that unwinding needs, by DWARF number, as they are on return from this call. */
void ptick_arch_save_registers(uint64_t registers[PTICK_DWARF_REGISTERS]);

/* The trampolines call these, in match/. offsets.h says what is in `saved`. */

struct way_on {
    uintptr_t stub; /* to call the target from; 0 to jump straight to it */
    uintptr_t target;
};

struct way_on ptick_on_timed_entry(struct hook *hook, uint64_t *saved);
struct way_on ptick_on_entry(struct hook *hook, uint64_t *saved);
void ptick_on_exit(const uint64_t *saved);

/* These two take over a recorder that is held. The first is for a call that was not guessed or is
 * cut from the tree; there must be room for its frame. The second is for one that was sampled, has
 * no room for its duration, or ends together with those that made it by a tail call. */
struct way_on ptick_enter_aside(struct hook *hook, uint64_t *saved, struct recorder *recorder);
void ptick_leave_aside(const uint64_t *saved, uint64_t now, struct recorder *recorder);
