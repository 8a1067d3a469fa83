#include "output/timestamp.h"

#include <glib.h>
#include <string.h>
#include <time.h>

int64_t timestamp_now(void)
{
    return g_get_real_time() * 1000;
}

char *timestamp_format(int64_t time, enum timestamp_precision precision)
{
    time_t seconds = time / NANOS_PER_SECOND;
    int nanos = time % NANOS_PER_SECOND;
    if (nanos < 0) {
        seconds--;
        nanos += NANOS_PER_SECOND;
    }
    struct tm parts;
    char text[sizeof "1970-01-01T00:00:00Z"];
    const char *layouts[] = {"%F", "%FT%TZ", "%FT%T"};
    strftime(text, sizeof text, layouts[precision], gmtime_r(&seconds, &parts));
    return precision == TIMESTAMP_NANOSECOND ? g_strdup_printf("%s.%09dZ", text, nanos)
                                             : g_strdup(text);
}

bool timestamp_parse(const char *text, int64_t *time)
{
    /* GLib keeps microseconds only, so the fraction is taken out and read here. */
    g_autofree char *whole = g_strdup(text);
    char *point = strpbrk(whole, ".,");
    int64_t nanos = 0;
    if (point) {
        const char *digit = point + 1;
        for (int64_t unit = NANOS_PER_SECOND / 10; g_ascii_isdigit(*digit); unit /= 10)
            nanos += (*digit++ - '0') * unit;
        memmove(point, digit, strlen(digit) + 1);
    }
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    g_autoptr(GDateTime) moment = g_date_time_new_from_iso8601(whole, utc);
    return moment && !__builtin_mul_overflow(g_date_time_to_unix(moment), NANOS_PER_SECOND, time) &&
           !__builtin_add_overflow(*time, nanos, time);
}
