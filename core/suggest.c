#include "core/suggest.h"

#include <string.h>

#include "core/elf.h"
#include "core/intern.h"
#include "core/names.h"
#include "core/nearest.h"

struct wish {
    const char *pattern;
    bool matched;
    char *name; /* the pattern's NAME, if it needs a suggestion and can get one */
    char *best;
    size_t distance;
};

typedef PTICK_ARRAY(struct wish) wish_list;

/* The NAME of [OBJECT:]NAME[@CALLER], or NULL unless it is a plain one. */
static char *plain_name(const char *pattern) {
    const char *start = pattern, *end = pattern + strcspn(pattern, "@(");
    for (const char *at = pattern; at < end; at++) {
        if (at[0] == ':' && at[1] == ':')
            at++;
        else if (at[0] == ':')
            start = at + 1;
    }
    size_t length = (size_t)(end - start);
    if (!length || strcspn(start, "*?[/%!\\") < length || strncmp(start, "0x", 2) == 0)
        return NULL;
    return ptick_strndup(start, length);
}

static void offer(struct wish *wish, const char *candidate) {
    struct ptick_nearest nearest = {wish->name, wish->best, wish->distance};
    ptick_nearest_offer(&nearest, candidate);
    if (nearest.best == wish->best || strcmp(candidate, wish->pattern) == 0)
        return;
    ptick_free(wish->best);
    wish->best = ptick_strdup(candidate);
    wish->distance = nearest.distance;
}

static void offer_symbol(struct wish *wish, struct ptick_names *names) {
    /* Demangling is slow, so only names that look like C++ or Rust ask for it. */
    if (!strstr(wish->name, "::")) {
        offer(wish, names->symbol);
    } else if (strncmp(names->symbol, "_Z", 2) == 0 || strncmp(names->symbol, "_R", 2) == 0) {
        ptick_names_shown(names);
        offer(wish, ptick_text_string(strchr(wish->name, '<') ? &names->plain : &names->bare));
    }
}

static void search_object(wish_list *wishes, const char *path) {
    struct ptick_elf elf;
    if (ptick_elf_open(&elf, path) < 0)
        return;
    ptick_elf_functions functions = {0};
    struct ptick_names names = {0};
    ptick_elf_list_functions(&elf, &functions);
    PTICK_EACH (function, &functions) {
        ptick_names_set(&names, function->name);
        PTICK_EACH (wish, wishes) {
            if (wish->name)
                offer_symbol(wish, &names);
        }
    }
    ptick_names_fini(&names);
    PTICK_CLEAR(&functions);
    ptick_elf_close(&elf);
}

static void search_objects(wish_list *wishes, const struct ptick_profile *profile) {
    struct ptick_intern seen = {0};
    PTICK_EACH (record, &profile->records) {
        PTICK_EACH (object, &record->objects) {
            uint32_t number;
            if (ptick_intern_string(&seen, object->path, &number))
                search_object(wishes, object->path);
        }
    }
    ptick_intern_fini(&seen);
}

static struct wish *find_wish(wish_list *wishes, struct ptick_intern *patterns,
                              const char *pattern) {
    uint32_t number;
    if (ptick_intern_string(patterns, pattern, &number))
        PTICK_PUSH(wishes)->pattern = pattern;
    return &wishes->items[number];
}

void ptick_suggest_names(struct ptick_profile *profile) {
    struct ptick_intern patterns = {0};
    wish_list wishes = {0};
    PTICK_EACH (record, &profile->records) {
        PTICK_EACH (hook, &record->hooks)
            find_wish(&wishes, &patterns, hook->pattern)->matched |=
                hook->entries || hook->imports || hook->called || hook->refusals.count ||
                hook->nearest;
    }
    bool any = false;
    PTICK_EACH (wish, &wishes) {
        wish->name = wish->matched ? NULL : plain_name(wish->pattern);
        any |= wish->name != NULL;
    }
    if (any) {
        search_objects(&wishes, profile);
        PTICK_EACH (record, &profile->records) {
            PTICK_EACH (hook, &record->hooks) {
                if (!hook->nearest)
                    hook->nearest =
                        ptick_strdup(find_wish(&wishes, &patterns, hook->pattern)->best);
            }
        }
    }
    PTICK_EACH (wish, &wishes) {
        ptick_free(wish->name);
        ptick_free(wish->best);
    }
    PTICK_CLEAR(&wishes);
    ptick_intern_fini(&patterns);
}
