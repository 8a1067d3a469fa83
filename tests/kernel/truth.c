#include "truth.h"

json_t *record_parse(const char *line)
{
    json_t *record = json_loads(line, 0, NULL);
    expect(json_is_object(record), "not a record: %s", line);
    return at_end(record, (GDestroyNotify)json_decref);
}

int64_t record_number(json_t *record, const char *field)
{
    json_t *value = json_object_get(record, field);
    expect(json_is_integer(value) || json_is_boolean(value) || json_is_null(value),
           "the record has no number %s", field);
    return json_is_null(value) ? -1 : json_integer_value(value) + json_is_true(value);
}

const char *record_text(json_t *record, const char *field)
{
    const char *value = json_string_value(json_object_get(record, field));
    return value ? value : "";
}

static void within(GString *faults, json_t *record, const char *field, int64_t low, int64_t high)
{
    int64_t value = record_number(record, field);
    if (value < low || value > high)
        g_string_append_printf(faults, "\n    %s is %" PRId64 ", not %" PRId64 " to %" PRId64,
                               field, value, low, high);
}

static void near(GString *faults, json_t *record, const char *field, int64_t truth, int64_t slack)
{
    if (truth)
        within(faults, record, field, MAX(truth - slack, 0), truth + slack);
}

char *disagreement(json_t *record, struct truth truth)
{
    g_autoptr(GString) faults = g_string_new(NULL);
    int64_t rss_slack = truth.rss_bytes / 100 + 4 * MIB, pss = truth.pss_bytes;
    bool partial = truth.partial || truth.lossy;

    near(faults, record, "cpu_ns", truth.cpu_ns, truth.cpu_ns / 1000 + 2 * MILLISECOND);
    near(faults, record, "peak_rss_bytes", truth.rss_bytes, rss_slack);
    if (truth.sharing == UNSHARED)
        near(faults, record, "peak_memory_bytes", truth.rss_bytes, rss_slack);
    else
        within(faults, record, "peak_memory_bytes", pss - pss / 20,
               truth.sharing == ONE_SIDE_WRITES ? pss + pss / 10
                                                : record_number(record, "peak_rss_bytes"));
    near(faults, record, "processes", truth.processes, 0);
    near(faults, record, "threads", truth.threads, 0);
    within(faults, record, "partial", partial, partial);
    within(faults, record, "lost_events", truth.lossy, truth.lossy ? INT64_MAX : 0);
    return faults->len ? text("%s", faults->str) : NULL;
}

static char *beside(json_t *record, const char *field, int64_t truth, double unit)
{
    return truth ? text("  %s %.2f/%.2f", field, record_number(record, field) / unit, truth / unit)
                 : "";
}

void expect_agreement(json_t *record, struct truth truth)
{
    print_message("    measured/true, in ms and MiB:%s%s%s\n",
                  beside(record, "cpu_ns", truth.cpu_ns, MILLISECOND),
                  beside(record, "peak_rss_bytes", truth.rss_bytes, MIB),
                  beside(record, "peak_memory_bytes", truth.pss_bytes, MIB));
    const char *faults = disagreement(record, truth);
    expect(!faults, "%s", faults);
}
