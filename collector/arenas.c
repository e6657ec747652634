#include "collector/arenas.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>
#include <utlist.h>

enum { MAX_LINGERING = 128 };
#define LINGER_NS 2000000000

/* Reading anything else could raise SIGBUS, or block. */
static const char *check_memfd(int descriptor, size_t *size) {
    int seals = fcntl(descriptor, F_GET_SEALS);
    struct statfs system;
    struct stat status;
    if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstatfs(descriptor, &system) < 0 ||
        system.f_type != TMPFS_MAGIC || fstat(descriptor, &status) < 0)
        return "its arena is not a sealed memfd";
    if (status.st_size <= 0 || (uint64_t)status.st_size > PTICK_ARENA_MAX_SIZE)
        return "its arena has an impossible size";
    *size = (size_t)status.st_size;
    return NULL;
}

static void unmap(struct ptick_arenas *arenas, struct ptick_held_arena *arena) {
    DL_DELETE(arenas->lingering, arena);
    arenas->lingering_count--;
    ptick_intern_fini(&arena->guests);
    munmap(arena->map.base, arena->map.size);
    ptick_free(arena);
}

static const char *map_memfd(struct ptick_arenas *arenas, int descriptor,
                             struct ptick_arena_map *map) {
    const char *why = check_memfd(descriptor, &map->size);
    if (why)
        return why;
    while ((map->base = mmap(NULL, map->size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0)) ==
           MAP_FAILED) {
        if (!arenas->lingering)
            return "the collector could not map its arena";
        unmap(arenas, arenas->lingering);
    }
    /* A dump of the collector would otherwise touch every page of every arena. */
    madvise(map->base, map->size, MADV_DONTDUMP);
    madvise(map->base, map->size, MADV_DONTFORK);
    return NULL;
}

struct ptick_held_arena *ptick_arenas_map(struct ptick_arenas *arenas, int descriptor, pid_t pid,
                                          uint64_t *offset, const char **why) {
    struct ptick_arena_map map;
    *why = map_memfd(arenas, descriptor, &map);
    if (*why)
        return NULL;
    ptick_arena_tenants tenants = {0};
    if (ptick_arena_list(&map, &tenants) < 0) {
        munmap(map.base, map.size);
        *why = "it wrote over its arena";
        return NULL;
    }
    struct ptick_held_arena *arena = ptick_alloc(sizeof *arena);
    *arena =
        (struct ptick_held_arena){.map = map, .same_pids = tenants.items[0].pid == pid, .users = 1};
    *offset = tenants.items[0].offset;
    PTICK_CLEAR(&tenants);
    DL_APPEND(arenas->used, arena);
    return arena;
}

void ptick_arenas_use(struct ptick_arenas *arenas, struct ptick_held_arena *arena) {
    if (arena->users++ > 0)
        return;
    DL_DELETE(arenas->lingering, arena);
    arenas->lingering_count--;
    DL_APPEND(arenas->used, arena);
}

void ptick_arenas_leave(struct ptick_arenas *arenas, struct ptick_held_arena *arena) {
    if (--arena->users > 0)
        return;
    DL_DELETE(arenas->used, arena);
    DL_APPEND(arenas->lingering, arena);
    arenas->lingering_count++;
    arena->vacated_ns = ptick_clock_monotonic_ns();
}

void ptick_arenas_visit(struct ptick_held_arena *arena, ptick_guest_fn *found, void *context) {
    ptick_arena_tenants tenants = {0};
    ptick_arena_list(&arena->map, &tenants);
    for (size_t i = tenants.count; i-- > 1;) { /* oldest first */
        const struct ptick_arena_tenant *tenant = &tenants.items[i];
        if (tenant->offset != tenants.items[0].offset &&
            ptick_intern(&arena->guests, &tenant->offset, sizeof tenant->offset, &(uint32_t){0}))
            found(arena, tenant, context);
    }
    PTICK_CLEAR(&tenants);
}

void ptick_arenas_visit_all(struct ptick_arenas *arenas, ptick_guest_fn *found, void *context) {
    struct ptick_held_arena *arena, *next;
    DL_FOREACH(arenas->used, arena) {
        ptick_arenas_visit(arena, found, context);
    }
    DL_FOREACH_SAFE(arenas->lingering, arena, next) {
        ptick_arenas_visit(arena, found, context);
    }
}

void ptick_arenas_expire(struct ptick_arenas *arenas, ptick_guest_fn *found, void *context) {
    uint64_t now_ns = ptick_clock_monotonic_ns();
    struct ptick_held_arena *arena, *next;
    DL_FOREACH_SAFE(arenas->lingering, arena, next) {
        if (arenas->lingering_count <= MAX_LINGERING && now_ns - arena->vacated_ns < LINGER_NS)
            return;
        ptick_arenas_visit(arena, found, context);
        if (arena->users == 0)
            unmap(arenas, arena);
    }
}

void ptick_arenas_fini(struct ptick_arenas *arenas) {
    while (arenas->lingering)
        unmap(arenas, arenas->lingering);
}
