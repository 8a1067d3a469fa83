/* Values as people read them. */
#include "error.h"
#include "output/output.h"
#include "output/timestamp.h"

#include <inttypes.h>
#include <math.h>

static char *human_bytes(int64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double amount = bytes;
    size_t unit = 0;
    for (; fabs(amount) >= 1023.95; unit++)
        amount /= 1024;
    return g_strdup_printf("%.*f %s", unit > 0, amount, units[unit]);
}

static char *human_duration(double seconds)
{
    double size = fabs(seconds);
    if (size == 0)
        return g_strdup("0 s");
    if (size < 0.9995)
        return g_strdup_printf("%.*f ms", size < 0.01 ? 2 : 0, seconds * 1000);
    if (size < 120)
        return g_strdup_printf("%.2f s", seconds);
    if (size < 7200)
        return g_strdup_printf("%.1f min", seconds / 60);
    return g_strdup_printf("%.1f h", seconds / 3600);
}

/* A small number keeps two significant digits, so that it does not read as zero. */
static char *human_real(double value)
{
    int decimals = value == 0 ? 2 : CLAMP(1 - (int)floor(log10(fabs(value))), 2, 6);
    return g_strdup_printf("%.*f", decimals, value);
}

char *output_human(enum field_type type, int64_t value)
{
    if (!known(value))
        return g_strdup("-");
    switch (type) {
    case FIELD_FLAG:
        return g_strdup(value ? "yes" : "no");
    case FIELD_BYTES:
        return human_bytes(value);
    case FIELD_MEGABYTES:
        return g_strdup_printf("%" PRId64 " MB", value);
    case FIELD_NANOS:
        return human_duration(value / 1e9);
    case FIELD_MILLIS:
        return human_duration(value / 1e3);
    case FIELD_TIME:
        return timestamp_format(value, TIMESTAMP_SECOND);
    default:
        return g_strdup_printf("%" PRId64, value);
    }
}

bool output_is_known(const struct field *field, const void *row)
{
    if (field_is_text(field))
        return FIELD_VALUE(char *, field, row);
    if (field->type == FIELD_REAL)
        return isfinite(FIELD_VALUE(double, field, row));
    return known(FIELD_VALUE(int64_t, field, row));
}

char *output_cell(const struct field *field, const void *row)
{
    if (!output_is_known(field, row))
        return g_strdup("-");
    if (field_is_text(field))
        return printable(FIELD_VALUE(char *, field, row));
    if (field->type == FIELD_REAL)
        return human_real(FIELD_VALUE(double, field, row));
    return output_human(field->type, FIELD_VALUE(int64_t, field, row));
}
