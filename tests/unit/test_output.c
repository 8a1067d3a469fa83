#include "output/output.h"
#include "output/timestamp.h"

#include <setjmp.h>

#include <cmocka.h>

static void values_have_units(G_GNUC_UNUSED void **state)
{
    static const struct {
        enum field_type type;
        int64_t value;
        const char *text;
    } cases[] = {
        {FIELD_BYTES, UNKNOWN, "-"},
        {FIELD_BYTES, 1023, "1023 B"},
        {FIELD_BYTES, (1 << 20) - 1, "1.0 MiB"},
        {FIELD_BYTES, -1536, "-1.5 KiB"},
        {FIELD_BYTES, INT64_MAX, "8.0 EiB"},
        {FIELD_NANOS, 0, "0 s"},
        {FIELD_NANOS, 1250000, "1.25 ms"},
        {FIELD_NANOS, 999999999, "1.00 s"},
        {FIELD_MILLIS, 150000, "2.5 min"},
        {FIELD_MILLIS, 9000000, "2.5 h"},
        {FIELD_TIME, -1, "1969-12-31T23:59:59Z"},
        {FIELD_TIME, 1000000000 * NANOS_PER_SECOND, "2001-09-09T01:46:40Z"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text = output_human(cases[i].type, cases[i].value);
        assert_string_equal(text, cases[i].text);
    }
}

static void any_time_survives_printing(G_GNUC_UNUSED void **state)
{
    g_autoptr(GRand) chance = g_rand_new_with_seed(1);
    for (int i = 0; i < 2000; i++) {
        int64_t time = (int64_t)(int32_t)g_rand_int(chance) * 4000000000 + g_rand_int(chance), read;
        g_autofree char *text = timestamp_format(time, TIMESTAMP_NANOSECOND);
        assert_true(timestamp_parse(text, &read));
        assert_int_equal(read, time);
    }
    assert_false(timestamp_parse("9999-01-01T00:00:00Z", &(int64_t){0}));
}

static void a_long_table_is_printed_in_parts_with_every_row(G_GNUC_UNUSED void **state)
{
    static const struct field number = {"number", "NUMBER", FIELD_COUNT, 0};
    g_autofree char *text = NULL;
    size_t size;
    FILE *to = open_memstream(&text, &size);
    struct output *output = output_open(to, FORMAT_TABLE, &number, 1);
    for (int64_t i = 1; i <= 10002; i++)
        output_row(output, &i);
    output_close(output);
    fclose(to);
    assert_true(g_str_has_prefix(text, "NUMBER\n     1\n"));
    assert_true(g_str_has_suffix(text, " 10000\n\nNUMBER\n 10001\n 10002\n"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_have_units),
        cmocka_unit_test(any_time_survives_printing),
        cmocka_unit_test(a_long_table_is_printed_in_parts_with_every_row),
    };
    return cmocka_run_group_tests_name("output", tests, NULL, NULL);
}
