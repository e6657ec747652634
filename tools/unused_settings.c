#include "tools/unused_settings.h"

#include "core/intern.h"
#include "core/rules.h"

struct review {
    PTICK_ARRAY(const struct ptick_probe *) probes; /* those with calls, each name and kind once */
    ptick_strings *warnings;
};

static void gather(struct review *review, const struct ptick_profile *profile) {
    struct ptick_intern seen = {0};
    PTICK_EACH (record, &profile->records) {
        PTICK_EACH (node, &record->nodes) {
            const struct ptick_probe *probe =
                &record->probes.items[record->paths.items[node->path].probe];
            char *key = ptick_format("%d %s", probe->kind, probe->name);
            uint32_t number;
            if (ptick_intern_string(&seen, key, &number))
                *PTICK_PUSH(&review->probes) = probe;
            ptick_free(key);
        }
    }
    ptick_intern_fini(&seen);
}

/* A probe does not keep the path of its object, so any object will do. */
static bool selects(struct ptick_pattern pattern, const struct ptick_probe *probe) {
    static const struct ptick_object_name anywhere = {0};
    bool is_function = probe->kind == PTICK_KIND_FUNCTION;
    if (is_function)
        pattern.object = NULL;
    const ptick_patterns alone = {&pattern, 1};
    const char *phase = probe->labels[PTICK_LABEL_PHASE];
    return ptick_patterns_select(&alone, probe->name, is_function ? &anywhere : NULL) ||
           (phase && ptick_patterns_select(&alone, phase, NULL));
}

static void check_pattern(const struct review *review, const char *option,
                          const struct ptick_pattern *pattern, bool functions_only) {
    if (pattern->exclude)
        return;
    PTICK_EACH (probe, &review->probes) {
        if ((!functions_only || (*probe)->kind == PTICK_KIND_FUNCTION) && selects(*pattern, *probe))
            return;
    }
    *PTICK_PUSH(review->warnings) =
        ptick_format("--%s %s: matches no %s that was recorded; only -e hooks functions", option,
                     pattern->text, functions_only ? "function" : "probe");
}

static bool has_marker(const struct review *review) {
    PTICK_EACH (probe, &review->probes) {
        if ((*probe)->kind != PTICK_KIND_FUNCTION && (*probe)->kind != PTICK_KIND_SPAN)
            return true;
    }
    return false;
}

static void check_rules(const struct review *review, const struct ptick_settings *settings) {
    struct ptick_rules rules = {0};
    ptick_strings checked_before = {0};
    ptick_rules_compile(&rules, settings, &checked_before);
    PTICK_EACH (split, &rules.splits)
        check_pattern(review, "split", &split->pattern, true);
    PTICK_EACH (pattern, &rules.trace)
        check_pattern(review, "trace", pattern, false);
    for (int choice = 0; choice < PTICK_CHOICES; choice++) {
        PTICK_EACH (pattern, &rules.measures[choice].only)
            check_pattern(review, "measure", pattern, false);
    }
    if (rules.regions && !has_marker(review))
        *PTICK_PUSH(review->warnings) =
            ptick_format("--regions %s: matches no marker that was reached", settings->regions);
    ptick_strings_fini(&checked_before);
    ptick_rules_fini(&rules);
}

void ptick_unused_settings_warn(struct ptick_profile *profile,
                                const struct ptick_settings *settings) {
    if (!profile->records.count)
        return;
    struct review review = {.warnings = &profile->records.items[0].warnings};
    gather(&review, profile);
    if (!review.probes.count && settings->paused)
        ptick_strings_add(review.warnings,
                          "--paused: calls count only after 'ptick ctl resume' or ptick_resume()");
    else if (!review.probes.count && settings->delay_ns)
        ptick_strings_add(review.warnings, "--delay: no call came after the delay");
    else
        check_rules(&review, settings);
    PTICK_CLEAR(&review.probes);
}
