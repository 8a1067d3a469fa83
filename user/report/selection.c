#include "report/selection.h"

#include "error.h"
#include "output/timestamp.h"

static bool parse_age(const char *text, int64_t *since)
{
    static const struct {
        const char *names[6];
        int seconds;
    } units[] = {
        {{"s", "sec", "second", "seconds"}, 1}, {{"m", "min", "minute", "minutes"}, 60},
        {{"h", "hour", "hours"}, 3600},         {{"d", "day", "days"}, 86400},
        {{"w", "week", "weeks"}, 604800},
    };
    g_auto(GStrv) parts =
        g_regex_split_simple("^([0-9]+(?:\\.[0-9]+)?) *([a-z]+)(?: ago)?$", text, G_REGEX_RAW, 0);
    if (g_strv_length(parts) < 3)
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
        if (!g_strv_contains(units[i].names, parts[2]))
            continue;
        double age = g_ascii_strtod(parts[1], NULL) * units[i].seconds * NANOS_PER_SECOND;
        int64_t now = timestamp_now();
        *since = age < (double)now ? now - (int64_t)age : 0;
        return true;
    }
    return false;
}

bool since_parse(const char *text, int64_t *since, GError **error)
{
    *since = 0;
    if (!text || parse_age(text, since))
        return true;
    /* The hour, minute and second may be left out. */
    g_auto(GStrv) parts = g_regex_split_simple(
        "^(\\d+-\\d+-\\d+)(?:[Tt ](\\d+:\\d+)(:[\\d.,]+)?)? ?(.*)$", text, G_REGEX_RAW, 0);
    if (g_strv_length(parts) > 4) {
        g_autofree char *whole =
            g_strconcat(parts[1], "T", *parts[2] ? parts[2] : "00:00", *parts[3] ? parts[3] : ":00",
                        g_str_equal(parts[4], "UTC") ? "Z" : parts[4], NULL);
        if (timestamp_parse(whole, since))
            return true;
    }
    return fail(error,
                "cannot read '%s' as a time. Give an age such as 90m, 12h or 7d, a date such as "
                "2026-03-01, or a time such as 2026-03-01T12:00:00Z.",
                text);
}
