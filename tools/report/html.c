/* One page that needs nothing else: the files of html/, with the JSON report inside. */
#include <string.h>

#include "tools/report/json.h"

static const unsigned char page[] = {
#include "tools/report/html/page_bytes.h"
    0};

static const unsigned char style[] = {
#include "tools/report/html/style_bytes.h"
    0};

static const unsigned char script[] = {
#include "tools/report/html/script_bytes.h"
    0};

/* Copy the page up to a placeholder, and return what follows it. */
static const char *copy_until(struct ptick_text *out, const char *rest, const char *placeholder) {
    const char *found = strstr(rest, placeholder);
    ptick_text_add(out, rest, (size_t)(found - rest));
    return found + strlen(placeholder);
}

/* With no "<" in it, no name can end the script element. JSON has one only inside strings. */
static void write_data(struct ptick_text *out, const struct ptick_report *report) {
    struct ptick_text json = {0};
    ptick_json_report(&json, report, true);
    const char *rest = json.data;
    while (strchr(rest, '<')) {
        rest = copy_until(out, rest, "<");
        ptick_text_puts(out, "\\u003c");
    }
    ptick_text_puts(out, rest);
    ptick_text_fini(&json);
}

int ptick_format_html(struct ptick_text *out, const struct ptick_report *report) {
    const char *rest = copy_until(out, (const char *)page, "@STYLE@");
    ptick_text_puts(out, (const char *)style);
    rest = copy_until(out, rest, "@DATA@");
    write_data(out, report);
    rest = copy_until(out, rest, "@SCRIPT@");
    ptick_text_puts(out, (const char *)script);
    ptick_text_puts(out, rest);
    return 0;
}
