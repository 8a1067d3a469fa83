#include "cmd/autoset_print.h"

#include "error.h"

#include <inttypes.h>

struct row {
    const char *kind;
    int64_t split, input_bytes, configured_mb, rule_mb, request_mb, heap_mb, granted_mb;
    int64_t split_saving_mb, samples;
    char *reason;
};

#define ROW_FIELD(...) FIELD(struct row, __VA_ARGS__)
static const struct field row_fields[] = {
    ROW_FIELD(kind, TEXT, "KIND"),
    ROW_FIELD(split, COUNT, "SPLIT"),
    ROW_FIELD(input_bytes, BYTES, "INPUT"),
    ROW_FIELD(configured_mb, MEGABYTES, "CONFIGURED"),
    ROW_FIELD(rule_mb, MEGABYTES, "RULE"),
    ROW_FIELD(request_mb, MEGABYTES, "REQUEST"),
    ROW_FIELD(heap_mb, MEGABYTES, "HEAP"),
    ROW_FIELD(granted_mb, MEGABYTES, "GRANTED"),
    ROW_FIELD(split_saving_mb, MEGABYTES, "SAVED PER SPLIT"),
    ROW_FIELD(samples, COUNT, "SAMPLES"),
    ROW_FIELD(reason, TEXT, "REASON"),
};

static struct advice advise_split(const struct sized_kind *kind, size_t split)
{
    return advisor_advise(kind->advisor, g_array_index(kind->splits, int64_t, split));
}

static void print_row(struct output *output, const struct sized_kind *kind, int64_t split)
{
    const struct advisor *advisor = kind->advisor;
    struct advice advice = known(split) ? advise_split(kind, split) : kind->advice;
    g_autofree char *reason = advice_reason(advisor, &advice);
    struct row row = {
        .kind = advisor->kind_name,
        .split = split,
        .input_bytes = advice.input_bytes,
        .configured_mb = advisor->settings.memory_mb,
        .rule_mb = advice.rule_mb,
        .request_mb = advice.request_mb,
        .heap_mb = advice.heap_mb,
        .granted_mb = advice.granted_mb,
        .split_saving_mb = known(split) ? kind->advice.granted_mb - advice.granted_mb : UNKNOWN,
        .samples = advisor->model.complete,
        .reason = reason,
    };
    output_row(output, &row);
}

static void append_split_saving(GString *text, const struct sized_kind *kind)
{
    int64_t one_size_mb = kind->advice.granted_mb * kind->splits->len, own_sizes_mb = 0;
    for (size_t i = 0; i < kind->splits->len; i++)
        own_sizes_mb += advise_split(kind, i).granted_mb;
    g_string_append_printf(text,
                           " Hadoop gives all %u maps this size, for the largest split. A size for "
                           "each would save %" PRId64 " of %" PRId64 " MB (%.0f%%).",
                           kind->splits->len, one_size_mb - own_sizes_mb, one_size_mb,
                           100.0 * (one_size_mb - own_sizes_mb) / one_size_mb);
}

static char *summary_of(const struct sized_kind *kind)
{
    g_autofree char *reason = advice_reason(kind->advisor, &kind->advice);
    g_autofree char *name = printable(kind->advisor->kind_name);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s: ask for %" PRId64 " MB. %s", name, kind->advice.request_mb, reason);
    if (kind->splits && kind->splits->len > 1)
        append_split_saving(text, kind);
    return g_string_free(text, FALSE);
}

/* A reason is too long for a column, so a table has them under it. */
static bool fits_table(const struct field *field, bool has_splits)
{
    return !g_str_equal(field->name, "reason") &&
           (has_splits || !g_str_has_prefix(field->name, "split"));
}

void autoset_print_rows(const struct sized_kind *kinds, size_t count, enum format format)
{
    bool table = format == FORMAT_TABLE;
    struct field fields[G_N_ELEMENTS(row_fields)];
    size_t field_count = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(row_fields); i++)
        if (!table || fits_table(&row_fields[i], kinds->splits))
            fields[field_count++] = row_fields[i];
    struct output *output = output_open(stdout, format, fields, field_count);
    for (const struct sized_kind *kind = kinds; kind < kinds + count; kind++) {
        if (!kind->splits)
            print_row(output, kind, UNKNOWN);
        for (size_t i = 0; kind->splits && i < kind->splits->len; i++)
            print_row(output, kind, i);
    }
    output_close(output);
    for (size_t i = 0; table && i < count; i++) {
        g_autoptr(GString) summary = g_string_new(NULL);
        g_autofree char *text = summary_of(&kinds[i]);
        g_string_replace(g_string_assign(summary, text), ". ", ".\n  ", 0);
        printf("\n%s\n", summary->str);
    }
}

bool autoset_print_settings(const struct sized_kind *kinds, size_t count, bool as_xml,
                            GError **error)
{
    g_autoptr(GPtrArray) settings = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < count; i++) {
        g_autofree char *summary = summary_of(&kinds[i]);
        say("%s", summary);
        if (!advice_add_settings(kinds[i].advisor, &kinds[i].advice, settings, error))
            return false;
    }
    if (settings->len == 0)
        return fail(error, "no Hadoop setting can apply this advice. Use --format table or json.");
    g_autofree char *text = as_xml ? settings_as_xml(settings) : settings_as_options(settings);
    if (!as_xml && strchr(text, '\''))
        say("the Java options are quoted, which $(...) does not undo. Paste them, or use `eval` or "
            "--format xml.");
    puts(text);
    return true;
}

void autoset_print_scores(const struct score scores[POLICY_COUNT], enum format format)
{
    static const struct field fields[] = {
        FIELD(struct score, policy, TEXT, "POLICY"),
        FIELD(struct score, attempts, COUNT, "ATTEMPTS"),
        FIELD(struct score, kills, COUNT, "KILLS"),
        FIELD(struct score, mean_slack_mb, REAL, "MEAN SLACK MB"),
        FIELD(struct score, slack_share, REAL, "SLACK SHARE"),
        FIELD(struct score, slack_gb_hours, REAL, "SLACK GB-H"),
        FIELD(struct score, reserved_gb_hours, REAL, "RESERVED GB-H"),
    };
    struct output *output = output_open(stdout, format, fields, G_N_ELEMENTS(fields));
    for (int policy = 0; policy < POLICY_COUNT; policy++)
        output_row(output, &scores[policy]);
    output_close(output);
}
