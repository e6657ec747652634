/* reader.h: checked access to an image, for the snapshot's own files. */
#pragma once

#include "core/arena/layout.h"
#include "core/arena/snapshot.h"
#include "core/base/hash.h"

/* From an item's number to its index in the record. */
typedef PTICK_ARRAY(uint32_t) ptick_numbering;

struct ptick_arena_reader {
    const struct ptick_arena_map *map; /* NULL if the image is this process's */
    const struct ptick_image *live;
    struct ptick_image image; /* a copy, which cannot change under us */
    uint64_t budget; /* bytes left to read: damaged items that share their parts cost no more than a
                        full arena */
    enum ptick_snapshot_purpose purpose;
    bool damaged;
};

/* The image at an offset, or NULL if there cannot be one. */
struct ptick_image *ptick_arena_image(const struct ptick_arena_map *map, uint64_t offset);

void ptick_arena_reader_init(struct ptick_arena_reader *reader, const struct ptick_arena_map *map,
                             const struct ptick_image *image);

/* Copy from one of the process's addresses. False for NULL; false and `damaged` for a bad one. */
bool ptick_arena_read(struct ptick_arena_reader *reader, const void *address, void *copy,
                      size_t size);

#define PTICK_ARENA_READ(reader, address, copy)                                                    \
    ptick_arena_read(reader, address, copy, sizeof *(copy))

/* Addresses within what the process points to. Its pointer may be any number, for which C's own
 * arithmetic is undefined. */
#define PTICK_ARENA_MEMBER(pointer, member)                                                        \
    ((const void *)((uintptr_t)(pointer) + offsetof(__typeof__(*(pointer)), member)))
#define PTICK_ARENA_ELEMENT(array, index)                                                          \
    ((const void *)((uintptr_t)(array) + (index) * sizeof *(array)))

/* Whether what was copied from there has not changed since. */
bool ptick_arena_still_has(struct ptick_arena_reader *reader, const void *address, const void *copy,
                           size_t size);

void ptick_arena_zero(struct ptick_arena_reader *reader, const uint32_t *address);

/* A copy for ptick_free, or NULL. */
char *ptick_arena_read_optional(struct ptick_arena_reader *reader, const char *address);
/* The same, with "?" for NULL. */
char *ptick_arena_read_string(struct ptick_arena_reader *reader, const char *address);

/* Brent's test for a chain that leads back into itself. Zero it, and give it each link in turn. It
 * notices within three times the chain's length. */
struct ptick_loop_check {
    uint64_t marked, steps, since_marked;
};

bool ptick_loop_check_repeats(struct ptick_loop_check *check, uint64_t link);

/* A walk along a linked list, which takes each item once even if the list has been made a loop. */
struct ptick_arena_walk {
    const void *address; /* of the item in hand */
    const void *next;
    size_t next_offset, left;
};

/* `next_offset` is that of an item's pointer to the next. */
struct ptick_arena_walk ptick_arena_walk(struct ptick_arena_reader *reader, const void *first,
                                         size_t next_offset);
#define PTICK_ARENA_WALK(reader, first)                                                            \
    ptick_arena_walk(reader, first, offsetof(__typeof__(*(first)), next))

/* Copy the next item. False at the end. */
bool ptick_arena_step(struct ptick_arena_reader *reader, struct ptick_arena_walk *walk, void *copy,
                      size_t size);

/* Copy a list's items, oldest first, into an array for ptick_free. */
void *ptick_arena_read_list(struct ptick_arena_reader *reader, const struct ptick_arena_list *list,
                            size_t item_size, size_t *count);

#define PTICK_ARENA_READ_LIST(reader, list, array)                                                 \
    ((array)->items = ptick_arena_read_list(reader, &(reader)->image.list, sizeof *(array)->items, \
                                            &(array)->count))

/* Numbers far beyond the `count` of items that were read are ignored. */
void ptick_numbering_set(ptick_numbering *numbering, uint32_t number, size_t index, size_t count);
/* PTICK_NONE for an unknown number. */
uint32_t ptick_numbering_get(const ptick_numbering *numbering, uint32_t number);
