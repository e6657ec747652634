/* Whether a function can be patched without changing what the program does. */
#include <string.h>

#include "preload/plan/plan.h"
#include "preload/plan/unwind_table.h"

/* Branches into a function's first bytes come from itself, from its pieces, which it jumps to, or
 * from assembly in the same source file. So we search this far around those, not the whole file. */
#define BLOCK 4096
#define NEIGHBOURHOOD 8192

/* One executable segment. Offsets count from its start. */
struct text {
    const struct symbols *symbols;
    plan functions; /* those in it; borrowed */
    const uint8_t *code;
    uint64_t address;
    size_t size;
    bool *search; /* for each block */
};

/* Go finds its own functions by their return addresses, and moves its stacks. */
static bool is_go(const struct ptick_elf *elf) {
    return ptick_elf_section(elf, ".go.buildinfo") || ptick_elf_section(elf, ".note.go.buildid");
}

/* The C functions of a cgo program lie outside these. Without symbols, nothing can be told. */
static void find_go_text(const struct symbols *symbols, uint64_t *start, uint64_t *end) {
    *start = 0;
    *end = is_go(&symbols->elf) ? UINT64_MAX : 0;
    if (!*end)
        return;
    PTICK_EACH (function, &symbols->functions) {
        if (!strcmp(function->name, "runtime.text"))
            *start = function->address;
        else if (!strcmp(function->name, "runtime.etext"))
            *end = function->address;
    }
}

static const char *check_entry(const struct text *text, struct planned_function *function) {
    struct unwind_entry entry;
    if (ptick_unwind_entry_find(&text->symbols->elf, function->address, &entry)) {
        if (!entry.as_if_called)
            return "it is not entered by a call";
        if (!function->size && entry.start == function->address)
            function->size = entry.end - entry.start;
    }
    if (!function->size)
        return "no symbol or unwind table says that a function of known size starts here";
    size_t offset = function->address - text->address;
    size_t room = PTICK_MIN(function->room, text->size - offset);
    function->size = PTICK_MIN(function->size, text->size - offset);
    const char *problem = ptick_decoder_load();
    return problem ? problem
                   : ptick_patch_plan(text->code + offset, function->size, room, &function->patch);
}

/* An offset at or before `offset` at which an instruction is known to begin. */
static bool find_start(const struct text *text, size_t offset, size_t *start) {
    uint64_t address = text->address + offset;
    struct unwind_entry entry = {0};
    if (!ptick_unwind_entry_find(&text->symbols->elf, address, &entry)) {
        PTICK_EACH (symbol, &text->symbols->functions)
            if (symbol->address <= address)
                entry.start = PTICK_MAX(entry.start, symbol->address);
    }
    *start = entry.start - text->address;
    return entry.start >= text->address;
}

static bool may_be_real(const struct text *text, const struct branch *branch) {
    size_t start;
    return !find_start(text, branch->source, &start) ||
           ptick_code_refers_to(text->code, text->size, start, branch->source, branch->target) !=
               VERDICT_NO;
}

static void search_around(const struct text *text, size_t start, size_t end) {
    for (size_t block = start / BLOCK; block * BLOCK < PTICK_MIN(end, text->size); block++)
        text->search[block] = true;
}

static void follow_own_branches(const struct text *text, struct planned_function *function) {
    size_t start = function->address - text->address, end = start + function->size;
    search_around(text, start - PTICK_MIN(start, NEIGHBOURHOOD), end + NEIGHBOURHOOD);
    struct branch branch;
    for (size_t at = start; ptick_branch_find(text->code, text->size, &at, end, &branch);) {
        size_t target = (size_t)branch.target;
        if (branch.is_call || target >= text->size)
            continue;
        search_around(text, target, target + BLOCK);
        /* Each turn of such a loop would count as a call. */
        if ((target == start || target == start + function->patch.skip) && !function->refusal &&
            may_be_real(text, &branch))
            function->refusal = "it loops back to its first instruction";
    }
}

static void check_branch(const struct text *text, const struct branch *branch) {
    uint64_t target = text->address + (uint64_t)branch->target;
    struct planned_function *function = ptick_plan_find(&text->functions, target - 1);
    if (!function || function->refusal)
        return;
    uint64_t into_patch = target - function->address - function->patch.skip;
    if (into_patch - 1 < PTICK_PATCH_SIZE - 1 && may_be_real(text, branch))
        function->refusal = "a branch leads into its first bytes";
}

static void check_branches(struct text *text) {
    size_t blocks = text->size / BLOCK + 1;
    text->search = ptick_alloc(blocks);
    /* A bit for each 8 bytes that hold part of a patch, to spare most branches a search. */
    uint8_t *patched = ptick_alloc(text->size / 64 + 2);
    PTICK_EACH (function, &text->functions) {
        if (function->refusal)
            continue;
        follow_own_branches(text, function);
        size_t first = function->address - text->address + function->patch.skip;
        for (size_t unit = first / 8; unit <= (first + PTICK_PATCH_SIZE - 1) / 8; unit++)
            patched[unit / 8] |= (uint8_t)(1 << unit % 8);
    }
    for (size_t block = 0; block < blocks; block++) {
        struct branch branch;
        for (size_t at = block * BLOCK;
             text->search[block] &&
             ptick_branch_find(text->code, text->size, &at, (block + 1) * BLOCK, &branch);) {
            size_t unit = (size_t)branch.target / 8;
            if ((size_t)branch.target < text->size && patched[unit / 8] >> unit % 8 & 1)
                check_branch(text, &branch);
        }
    }
    ptick_free(patched);
    ptick_free(text->search);
}

static void check_segment(plan *functions, const struct symbols *symbols,
                          const Elf64_Phdr *segment) {
    struct text text = {symbols, .address = segment->p_vaddr};
    text.code = ptick_elf_at(&symbols->elf, text.address, &text.size);
    if (!text.code)
        return;
    PTICK_EACH (function, functions) {
        if (function->address - text.address >= text.size)
            continue;
        if (!text.functions.count++)
            text.functions.items = function;
        if (!function->refusal)
            function->refusal = check_entry(&text, function);
    }
    if (text.functions.count)
        check_branches(&text);
}

void ptick_plan_check(plan *functions, const struct symbols *symbols,
                      const struct plan_query *query) {
    uint64_t go_start, go_end;
    find_go_text(symbols, &go_start, &go_end);
    PTICK_EACH (function, functions) {
        if (query->is_loader)
            function->refusal = "it is part of the dynamic loader";
        else if (function->address >= go_start && function->address < go_end)
            function->refusal = "it is Go code";
        else if (function->ifunc)
            function->refusal = "its code is chosen at load time (IFUNC)";
    }
    for (size_t i = 0; i < symbols->elf.segment_count; i++) {
        const Elf64_Phdr *segment = &symbols->elf.segments[i];
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
            check_segment(functions, symbols, segment);
    }
    PTICK_EACH (function, functions)
        if (!function->refusal && !function->patch.length)
            function->refusal = "there is no code at that address";
}
