#include "preload/hook/imports.h"

#include <string.h>

#include "preload/hook/entries.h"
#include "preload/hook/import_choice.h"
#include "preload/hook/import_pool.h"
#include "preload/hook/memory.h"
#include "preload/plan/unwind_table.h"

struct job {
    struct object *object;
    struct import_choice choice;
    struct ptick_elf elf; /* opened on first need */
};

static const Elf64_Sym *symbol_of(const struct object *object, const Elf64_Rela *relocation) {
    return &object->dynamic.symbols[ELF64_R_SYM(relocation->r_info)];
}

static uintptr_t *slot_of(const struct object *object, const Elf64_Rela *relocation) {
    return (uintptr_t *)(object->base + relocation->r_offset);
}

static void refuse(const struct job *job, const char *why, bool fallback) {
    if (!job->object->hooks->hooked_before)
        ptick_requests_refused(&job->choice.function, why, fallback);
}

/* A hook for the chosen function, or NULL. */
static struct hook *make_hook(struct job *job, uintptr_t target, uintptr_t own_plt_entry) {
    struct hook *hook = ptick_import_hook_take();
    if (!hook) {
        refuse(job, "too many imports are hooked already", false);
        return NULL;
    }
    *PTICK_PUSH(&job->object->hooks->imports) = hook;
    hook->target = target;
    /* In a fixed-address executable the PLT entry can be the function's address for everyone. */
    hook->address = own_plt_entry;
    hook->only_caller = own_plt_entry ? job->object : NULL;
    ptick_hook_init(hook, &job->choice.function);
    if (!job->object->hooks->hooked_before)
        ptick_requests_hooked(&job->choice.function);
    return hook;
}

static void point_at(struct job *job, uintptr_t *slot, const struct hook *hook) {
    __atomic_store_n(slot, ptick_import_thunk(hook), __ATOMIC_RELEASE);
    ptick_object_witness(job->object, slot);
}

/* An unbound slot leads to the loader, which would bind it by writing over our thunk. It finds the
 * slot in the object's table of relocations, so we give it a copy of the table that names the
 * hook's target instead. Versions, scopes and IFUNCs thus stay the loader's business. */
static void bind_lazily_into(struct object *object, size_t index, struct hook *hook) {
    const struct dynamic *dynamic = &object->dynamic;
    Elf64_Rela *copy = object->hooks->plt_relocations;
    if (!copy) {
        size_t size = dynamic->plt_relocation_count * sizeof *copy;
        copy = memcpy(ptick_alloc(size), dynamic->plt_relocations, size);
        object->hooks->plt_relocations = copy;
        dynamic->plt_relocations_entry->d_un.d_ptr +=
            (uintptr_t)copy - (uintptr_t)dynamic->plt_relocations;
    }
    copy[index].r_offset = (uintptr_t)&hook->target - object->base;
}

static bool has_writable_dynamic(const struct object *object) {
    for (size_t i = 0; i < object->segment_count; i++)
        if (object->segments[i].p_type == PT_DYNAMIC)
            return object->segments[i].p_flags & PF_W;
    return false;
}

static void hook_jump_slot(struct job *job, size_t index) {
    struct object *object = job->object;
    const Elf64_Rela *relocation = &object->dynamic.plt_relocations[index];
    const Elf64_Sym *symbol = symbol_of(object, relocation);
    uintptr_t *slot = slot_of(object, relocation), value = *slot;
    /* The loader puts itself into the third slot if it is to bind lazily. */
    bool unbound = object->dynamic.plt_got && object->dynamic.plt_got[2] &&
                   value >= object->start && value < object->end;
    if (!value ||
        !ptick_import_choose(&job->choice, object, object->dynamic.strings + symbol->st_name,
                             unbound ? 0 : value))
        return;
    if (unbound && !has_writable_dynamic(object)) {
        refuse(job, "its caller's dynamic section is read-only; set LD_BIND_NOW=1", false);
        return;
    }
    bool canonical = symbol->st_shndx == SHN_UNDEF && symbol->st_value;
    struct hook *hook = make_hook(job, value, canonical ? object->base + symbol->st_value : 0);
    if (!hook)
        return;
    if (unbound)
        bind_lazily_into(object, index, hook);
    point_at(job, slot, hook);
}

/* An object calls its own IFUNCs through slots that have no name, only their resolver's address. */
static void hook_own_ifuncs(struct job *job) {
    struct object *object = job->object;
    const struct dynamic *dynamic = &object->dynamic;
    PTICK_EACH (ifunc, &object->hooks->ifuncs) {
        for (size_t i = 0; i < dynamic->plt_relocation_count; i++) {
            const Elf64_Rela *relocation = &dynamic->plt_relocations[i];
            uintptr_t *slot = slot_of(object, relocation);
            if (ELF64_R_TYPE(relocation->r_info) != PTICK_RELOC_IRELATIVE ||
                (uint64_t)relocation->r_addend != ifunc->resolver ||
                !ptick_import_choose(&job->choice, object, ifunc->symbol, *slot))
                continue;
            job->choice.function.object = object;
            struct hook *hook = make_hook(job, *slot, 0);
            if (hook)
                point_at(job, slot, hook);
        }
    }
}

static bool choose_address_slot(struct job *job, const Elf64_Rela *relocation) {
    const struct object *object = job->object;
    if (ELF64_R_TYPE(relocation->r_info) != PTICK_RELOC_GLOB_DAT)
        return false;
    const Elf64_Sym *symbol = symbol_of(object, relocation);
    int type = ELF64_ST_TYPE(symbol->st_info);
    uintptr_t value = *slot_of(object, relocation);
    return value && (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE) &&
           (type != STT_NOTYPE || ptick_is_code(value)) &&
           ptick_import_choose(&job->choice, object, object->dynamic.strings + symbol->st_name,
                               value);
}

/* Bytes that only look like a branch through the slot must not be changed. */
static bool is_real(struct job *job, const struct slot_use *use) {
    const struct object *object = job->object;
    if (!job->elf.bytes && ptick_elf_open(&job->elf, ptick_object_file(object)))
        return false;
    uint64_t address = (uintptr_t)use->operand - object->base;
    const Elf64_Shdr *plt = ptick_elf_section(&job->elf, ".plt.got");
    if (plt && address - plt->sh_addr < plt->sh_size)
        return true;
    struct unwind_entry entry;
    if (!ptick_object_is_from(object, &job->elf) ||
        !ptick_unwind_entry_find(&job->elf, address, &entry) || ptick_decoder_load())
        return false;
    uintptr_t start = object->base + entry.start;
    return ptick_code_refers_to((const uint8_t *)start, entry.end - entry.start, 0,
                                address - entry.start, (int64_t)(use->slot - start)) == VERDICT_YES;
}

static bool has_jump_slot(const struct object *object, const Elf64_Rela *relocation) {
    for (size_t i = 0; i < object->dynamic.plt_relocation_count; i++)
        if (symbol_of(object, &object->dynamic.plt_relocations[i]) == symbol_of(object, relocation))
            return true;
    return false;
}

struct redirection {
    uintptr_t *cells; /* near the object: one for each selected slot */
    size_t cell_count;
    const char *why_not;
};

static void open_code(struct job *job, struct redirection *redirection) {
    if (redirection->cells || redirection->why_not)
        return;
    if ((redirection->why_not = ptick_object_why_no_patch(job->object)))
        return;
    redirection->cells = ptick_near_map(job->object, redirection->cell_count * sizeof(uintptr_t));
    if (!redirection->cells || !ptick_object_open(job->object, true))
        redirection->why_not = ptick_forbidden_why;
}

/* The slot's value is the function's address, which must stay equal to everyone else's. So the
 * calls through it are sent to a slot of ours. */
static void redirect_branches(struct job *job, const slot_uses *uses, uintptr_t *slot,
                              struct redirection *redirection, size_t index) {
    open_code(job, redirection);
    if (redirection->why_not) {
        refuse(job, "its address is taken, so hooking it would need a change of code", false);
        return;
    }
    const struct hook *hook = make_hook(job, *slot, 0);
    if (!hook)
        return;
    redirection->cells[index] = ptick_import_thunk(hook);
    bool all = true;
    PTICK_EACH (use, uses) {
        if (!use->is_branch)
            continue;
        if (is_real(job, use)) {
            ptick_slot_use_redirect(use, &redirection->cells[index]);
            ptick_object_witness(job->object, use->operand);
        } else {
            all = false;
        }
    }
    if (!all)
        refuse(job, "some of its call sites could not be decoded, and are not seen", true);
}

static bool goes_through_plt(struct job *job, const slot_uses *uses) {
    if (!job->elf.bytes && ptick_elf_open(&job->elf, ptick_object_file(job->object)))
        return false;
    const Elf64_Shdr *plt = ptick_elf_section(&job->elf, ".plt.got");
    PTICK_EACH (use, uses)
        if (plt && (uintptr_t)use->operand - job->object->base - plt->sh_addr < plt->sh_size)
            return true;
    return false;
}

static void hook_address_slot(struct job *job, const Elf64_Rela *relocation, const slot_uses *uses,
                              struct redirection *redirection, size_t index) {
    size_t branches = 0;
    PTICK_EACH (use, uses)
        branches += use->is_branch;
    uintptr_t *slot = slot_of(job->object, relocation);
    if (branches && branches == uses->count) {
        const struct hook *hook = make_hook(job, *slot, 0);
        if (hook)
            point_at(job, slot, hook);
        return;
    }
    if (branches)
        redirect_branches(job, uses, slot, redirection, index);
    /* Without a PLT, a compiler may well load the address in order to call it. */
    if (uses->count && !goes_through_plt(job, uses) && !has_jump_slot(job->object, relocation))
        refuse(job, "calls through a pointer to it are not seen; name it without @ to see all",
               branches);
}

static int by_slot(const void *left, const void *right, void *context) {
    (void)context;
    return PTICK_ORDER(((const struct slot_use *)left)->slot,
                       ((const struct slot_use *)right)->slot);
}

static int by_offset(const void *left, const void *right, void *context) {
    (void)context;
    return PTICK_ORDER(((const Elf64_Rela *)left)->r_offset, ((const Elf64_Rela *)right)->r_offset);
}

static void find_uses(const struct object *object, uintptr_t low, uintptr_t high, slot_uses *uses) {
    for (size_t i = 0; i < object->segment_count; i++) {
        const Elf64_Phdr *segment = &object->segments[i];
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X && segment->p_flags & PF_R)
            ptick_slot_uses_find((uint8_t *)(object->base + segment->p_vaddr), segment->p_filesz,
                                 low, high, uses);
    }
    PTICK_SORT(uses, by_slot, NULL);
}

/* Slots that hold a function's address, for -fno-plt and wherever that address is taken. */
static void hook_address_slots(struct job *job) {
    struct object *object = job->object;
    PTICK_ARRAY(Elf64_Rela) chosen = {0};
    for (size_t i = 0; i < object->dynamic.relocation_count; i++)
        if (choose_address_slot(job, &object->dynamic.relocations[i]))
            *PTICK_PUSH(&chosen) = object->dynamic.relocations[i];
    if (!chosen.count)
        return;
    PTICK_SORT(&chosen, by_offset, NULL);
    slot_uses uses = {0};
    find_uses(object, (uintptr_t)slot_of(object, chosen.items),
              (uintptr_t)(slot_of(object, &chosen.items[chosen.count - 1]) + 1), &uses);
    struct redirection redirection = {.cell_count = chosen.count};
    for (size_t i = 0, next = 0; i < chosen.count; i++) {
        uintptr_t slot = (uintptr_t)slot_of(object, &chosen.items[i]);
        while (next < uses.count && uses.items[next].slot < slot)
            next++;
        slot_uses own = {next < uses.count ? &uses.items[next] : NULL};
        for (; next < uses.count && uses.items[next].slot == slot; next++)
            own.count++;
        if (choose_address_slot(job, &chosen.items[i]))
            hook_address_slot(job, &chosen.items[i], &own, &redirection, i);
    }
    if (redirection.cells) {
        ptick_near_seal(object, redirection.cells, NULL);
        ptick_object_close(object, true);
    }
    PTICK_CLEAR(&uses);
    PTICK_CLEAR(&chosen);
}

void ptick_imports_install(struct object *object) {
    const struct dynamic *dynamic = &object->dynamic;
    if (!dynamic->symbols || !dynamic->strings || ptick_object_is_loader(object) ||
        !ptick_imports_are_wanted(object))
        return;
    if (!ptick_object_open(object, false)) {
        ptick_warn("the imports of %s are not hooked: its table cannot be made writable",
                   object->file_name);
        return;
    }
    struct job job = {object};
    for (size_t i = 0; i < dynamic->plt_relocation_count; i++)
        if (ELF64_R_TYPE(dynamic->plt_relocations[i].r_info) == PTICK_RELOC_JUMP_SLOT)
            hook_jump_slot(&job, i);
    hook_own_ifuncs(&job);
    hook_address_slots(&job);
    ptick_object_close(object, false);
    ptick_import_choice_fini(&job.choice);
    if (job.elf.bytes)
        ptick_elf_close(&job.elf);
}

void ptick_imports_forget(struct object *object) {
    struct object_hooks *hooks = object->hooks;
    PTICK_EACH (hook, &hooks->imports)
        ptick_import_hook_return(*hook);
    PTICK_CLEAR(&hooks->imports);
    ptick_free(hooks->plt_relocations);
    hooks->plt_relocations = NULL;
}
