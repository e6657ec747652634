#include "core/matcher.h"

#include <errno.h>
#include <stdint.h>

#include "core/glob.h"
#include "core/presets.h"
#include "core/regex.h"
#include "core/syntax.h"

#define PRESET_SLOTS 256 /* well above the number of names in a preset */

enum kind { GLOB, REGEX, PRESET, MAIN };

struct ptick_matcher {
    enum kind kind;
    bool has_slash;
    struct ptick_glob glob;
    bool only_c;         /* a preset, which matches no demangled name */
    size_t lead;         /* the length of the clue that a glob starts with, or 0 */
    ptick_strings clues; /* parts of a glob that any mangled symbol which it matches must contain */
    struct ptick_regex *regex;
    struct ptick_slice *slots; /* a preset's names, hashed */
};

/* What a demangler writes without having read it in the symbol. */
static const char vocabulary[] =
    "std allocator basic_string basic_istream basic_ostream basic_iostream char_traits operator "
    "new delete sizeof alignof co_await static_cast dynamic_cast const_cast reinterpret_cast throw "
    "noexcept decltype nullptr auto this anonymous namespace lambda unnamed type default arg parm "
    "literal non virtual thunk to covariant return transaction_safe clone for TLS init wrapper "
    "function guard variable hidden alias global constructors destructors keyed initializer module "
    "volatile restrict void bool wchar_t char8_t char16_t char32_t unsigned short long __int128 "
    "__float128 _Float16 _Float32x _Float64x _Float128x bfloat16_t double half decimal32 decimal64 "
    "decimal128 _Complex _Imaginary __vector true false abi closure shim as dyn mut fn unsafe "
    "extern str isize usize i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64";

static void add_clue(struct ptick_matcher *matcher, const char *word, size_t length) {
    if (length < 2 || ptick_ascii_is_digit(*word) ||
        memmem(vocabulary, sizeof(vocabulary), word, length))
        return;
    *PTICK_PUSH(&matcher->clues) = ptick_strndup(word, length);
    char **first = matcher->clues.items, **last = first + matcher->clues.count - 1;
    if (length > strlen(*first)) { /* the longest is likely the rarest */
        char *longest = *last;
        *last = *first;
        *first = longest;
    }
}

static void find_clues(struct ptick_matcher *matcher) {
    const char *text = matcher->glob.text;
    for (const char *at = text; *at;) {
        size_t length = 0;
        while (ptick_ascii_is_word(at[length]))
            length++;
        add_clue(matcher, at, length);
        if (at == text && matcher->clues.count)
            matcher->lead = length;
        at += length ? length : 1;
    }
}

static struct ptick_slice *preset_slot(const struct ptick_matcher *matcher,
                                       struct ptick_slice name) {
    size_t hash = 0;
    for (const char *at = name.start; at < name.end; at++)
        hash = 33 * hash + (unsigned char)*at;
    for (;; hash++) {
        struct ptick_slice *slot = &matcher->slots[hash % PRESET_SLOTS];
        if (!slot->start || (ptick_slice_length(*slot) == ptick_slice_length(name) &&
                             memcmp(slot->start, name.start, ptick_slice_length(name)) == 0))
            return slot;
    }
}

static void load_preset(struct ptick_matcher *matcher, const char *words) {
    matcher->only_c = true;
    if (!strchr(words, ' ')) {
        ptick_glob_init(&matcher->glob, ptick_slice_of(words));
        return;
    }
    matcher->kind = PRESET;
    matcher->slots = ptick_alloc(PRESET_SLOTS * sizeof(*matcher->slots));
    for (const char *space; (space = strchr(words, ' ')); words = space + 1) {
        struct ptick_slice name = {words, space};
        *preset_slot(matcher, name) = name;
    }
}

static int init_preset(struct ptick_matcher *matcher, struct ptick_slice text,
                       struct ptick_text *error) {
    for (const struct ptick_preset *preset = ptick_presets; preset->name; preset++) {
        if (ptick_slice_is(text, preset->name)) {
            load_preset(matcher, preset->words);
            return 0;
        }
    }
    ptick_text_puts(error, "there is no such preset; there are");
    for (const struct ptick_preset *preset = ptick_presets; preset->name; preset++)
        ptick_text_printf(error, "%s %s", preset == ptick_presets ? "" : ",", preset->name);
    return -EINVAL;
}

static int init_regex(struct ptick_matcher *matcher, struct ptick_slice text,
                      struct ptick_text *error) {
    char *source = ptick_strndup(text.start + 1, ptick_slice_length(text) - 2);
    matcher->kind = REGEX;
    matcher->has_slash = strstr(source, "\\/") != NULL;
    int err = ptick_regex_create(source, &matcher->regex, error);
    ptick_free(source);
    return err;
}

static int init_glob(struct ptick_matcher *matcher, struct ptick_slice text,
                     enum ptick_matcher_use use, struct ptick_text *error) {
    const char *cause = ptick_glob_init(&matcher->glob, text);
    if (use == PTICK_FOR_FUNCTIONS && *text.start == '/')
        cause = "a regular expression must end in '/'";
    if (cause) {
        ptick_text_puts(error, cause);
        return -EINVAL;
    }
    matcher->has_slash = strchr(matcher->glob.text, '/') != NULL;
    if (use == PTICK_FOR_FUNCTIONS)
        find_clues(matcher);
    return 0;
}

int ptick_matcher_create(struct ptick_slice text, enum ptick_matcher_use use,
                         struct ptick_matcher **matcher, struct ptick_text *error) {
    struct ptick_matcher *made = ptick_alloc(sizeof(*made));
    int err = 0;
    if (use == PTICK_FOR_OBJECTS && ptick_slice_is(text, "MAIN"))
        made->kind = MAIN;
    else if (use == PTICK_FOR_FUNCTIONS && ptick_slice_starts_with(text, "%"))
        err = init_preset(made, text, error);
    else if (ptick_syntax_regex_end(text) == text.end - 1)
        err = init_regex(made, text, error);
    else
        err = init_glob(made, text, use, error);
    if (err < 0)
        ptick_matcher_destroy(made);
    else
        *matcher = made;
    return err;
}

void ptick_matcher_destroy(struct ptick_matcher *matcher) {
    if (!matcher)
        return;
    ptick_glob_fini(&matcher->glob);
    ptick_strings_fini(&matcher->clues);
    ptick_regex_destroy(matcher->regex);
    ptick_free(matcher->slots);
    ptick_free(matcher);
}

bool ptick_matcher_is_wildcard(const struct ptick_matcher *matcher) {
    return matcher->kind == REGEX || (matcher->kind == GLOB && !matcher->glob.literal);
}

unsigned char ptick_matcher_initial(const struct ptick_matcher *matcher) {
    return matcher->kind == GLOB && matcher->lead ? (unsigned char)matcher->glob.text[0] : 0;
}

static bool match_slice(const struct ptick_matcher *matcher, struct ptick_slice text) {
    switch (matcher->kind) {
    case GLOB:
        return ptick_glob_match(&matcher->glob, text);
    case REGEX:
        return ptick_regex_match_slice(matcher->regex, text);
    case PRESET:
        return preset_slot(matcher, text)->start != NULL;
    default:
        return false;
    }
}

bool ptick_matcher_match_text(const struct ptick_matcher *matcher, const char *text) {
    return match_slice(matcher, ptick_slice_of(text));
}

/* Whether the text has a glob's first bytes. Most symbols are ruled out here, by the very first. */
static bool starts_alike(const struct ptick_matcher *matcher, const char *text, size_t length) {
    size_t i = 0;
    while (i < length && text[i] == matcher->glob.text[i])
        i++;
    return i == length;
}

__attribute__((noinline)) static bool match_symbol(const struct ptick_matcher *matcher,
                                                   const char *symbol) {
    struct ptick_symbol_parts parts = ptick_symbol_split(symbol);
    return match_slice(matcher, parts.whole) ||
           (parts.stem.end != parts.whole.end && !parts.cold && match_slice(matcher, parts.stem));
}

static bool could_match_demangled(const struct ptick_matcher *matcher, struct ptick_names *names) {
    const char *symbol = names->symbol;
    if (matcher->lead && symbol[1] == 'Z' &&
        !starts_alike(matcher, ptick_names_first_identifier(names), matcher->lead))
        return false;
    if (matcher->lead && symbol[1] == 'R' && !matcher->glob.text[matcher->lead])
        return false; /* in Rust no function's name is one word */
    PTICK_EACH (clue, &matcher->clues)
        if (!strstr(symbol, *clue))
            return false;
    return true;
}

__attribute__((noinline)) static bool match_spellings(const struct ptick_matcher *matcher,
                                                      struct ptick_names *names) {
    ptick_names_expand(names);
    const struct ptick_text *shown = &names->shown, *plain = &names->plain, *bare = &names->bare;
    if (ptick_matcher_match_text(matcher, shown->data))
        return true;
    struct ptick_symbol_parts parts = ptick_symbol_split(shown->data);
    return !parts.cold &&
           ((parts.piece && match_slice(matcher, parts.stem)) ||
            (plain->length != shown->length && ptick_matcher_match_text(matcher, plain->data)) ||
            (bare->length != plain->length && ptick_matcher_match_text(matcher, bare->data)));
}

bool ptick_matcher_match_name(const struct ptick_matcher *matcher, struct ptick_names *names) {
    const char *symbol = names->symbol;
    bool mangled = ptick_symbol_is_mangled(symbol);
    if (mangled && matcher->only_c)
        return false;
    if (starts_alike(matcher, symbol, matcher->glob.fixed) && match_symbol(matcher, symbol))
        return true;
    return (mangled ? could_match_demangled(matcher, names) : names->expanded) &&
           match_spellings(matcher, names);
}

static bool match_file_name(const struct ptick_matcher *matcher, const char *name) {
    for (const char *so = name; (so = strstr(so, ".so")); so++)
        if (match_slice(matcher, (struct ptick_slice){name, so}))
            return true;
    /* libc.so also names libc.so.6, and libz.so.1 libz.so.1.2.13. */
    const char *so = strstr(name, ".so.");
    for (const char *dot = so; dot && (dot = strchr(dot + 1, '.'));)
        if (match_slice(matcher, (struct ptick_slice){name, dot}))
            return true;
    return ptick_matcher_match_text(matcher, name);
}

bool ptick_matcher_match_object(const struct ptick_matcher *matcher,
                                const struct ptick_object_name *object) {
    if (!matcher)
        return true;
    if (matcher->kind == MAIN)
        return object->is_main;
    const char *path = object->path ? object->path : "", *slash = strrchr(path, '/');
    return match_file_name(matcher, slash && !matcher->has_slash ? slash + 1 : path);
}
