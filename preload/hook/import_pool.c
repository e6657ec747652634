#include "preload/hook/import_pool.h"

#include "preload/arch/arch.h"

PTICK_HIDDEN _Alignas(64) struct hook ptick_import_hooks[PTICK_IMPORT_HOOKS];

static size_t used;
static struct hook *free_hooks;

struct hook *ptick_import_hook_take(void) {
    struct hook *hook = free_hooks;
    if (!hook)
        return used < PTICK_IMPORT_HOOKS ? &ptick_import_hooks[used++] : NULL;
    free_hooks = hook->next_free;
    *hook = (struct hook){0};
    return hook;
}

void ptick_import_hook_return(struct hook *hook) {
    hook->next_free = free_hooks;
    free_hooks = hook;
}

uintptr_t ptick_import_thunk(const struct hook *hook) {
    return (uintptr_t)ptick_import_thunks +
           (uintptr_t)(hook - ptick_import_hooks) * PTICK_THUNK_SIZE;
}
