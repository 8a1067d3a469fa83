#include "hadoop/end_reason.h"
#include "sizing/advice.h"
#include "sizing/job_key.h"

#include <math.h>

#include "unit.h"

#define CONF(...) conf_of((const char *[]){__VA_ARGS__, NULL})
#define MIB (INT64_C(1) << 20)

static struct conf *conf_of(const char *const *pairs)
{
    struct conf *conf = conf_new();
    for (; *pairs; pairs += 2)
        conf_set(conf, pairs[0], pairs[1], false);
    return conf;
}

TEST(the_rule_is_exact_and_rounds_up)
{
    struct rule stock = {1024, 1 << 30, false};
    assert_int_equal(rule_mb(&stock, 0), 0);
    assert_int_equal(rule_mb(&stock, 1), 1);
    assert_int_equal(rule_mb(&stock, 512 * MIB), 512);
    assert_int_equal(rule_mb(&stock, 512 * MIB + 1), 513);
    assert_int_equal(rule_mb(&stock, INT64_MAX), INT64_C(1) << 43);
    assert_false(known(rule_mb(&stock, UNKNOWN)));
    /* One past what a double can tell apart. */
    assert_int_equal(rule_mb(&(struct rule){3, 3, false}, (1L << 53) + 1), (1L << 53) + 1);
    assert_false(known(rule_mb(&(struct rule){2, 1, false}, INT64_MAX)));
}

TEST(the_first_size_stays_the_unit)
{
    g_autoptr(Conf) conf = CONF("mapreduce.map.memory.mb", "512", RULE_UNIT_MB_KEY, "2048");
    struct rule rule;
    assert_true(rule_read(conf, &rule, NULL));
    assert_int_equal(rule_mb(&rule, 512 * MIB), 1024);
}

TEST(a_resource_setting_overrides_the_size_and_not_the_heap)
{
    g_autoptr(Conf) conf =
        CONF("mapreduce.map.resource.memory-mb", "3Gi", "mapreduce.reduce.resource.memory", "2G");
    struct task_settings settings;
    assert_true(task_settings_read(conf, TASK_MAP, &settings, NULL));
    assert_int_equal(settings.memory_mb, 3072);
    assert_int_equal(settings.heap_mb, 820);
    assert_true(task_settings_read(conf, TASK_REDUCE, &settings, NULL));
    assert_int_equal(settings.memory_mb, 1907);
    assert_true(task_settings_read(conf, TASK_APP_MASTER, &settings, NULL));
    assert_int_equal(settings.memory_mb, 1536);
    assert_int_equal(settings.heap_mb, 1024);
}

TEST(a_new_heap_keeps_the_other_options)
{
    g_autoptr(Conf) conf =
        CONF("mapred.child.java.opts", "-Xmx2g -Dname='a  b' -Xms1g -Xmn512m -ea");
    g_autofree char *options = task_options_with_heap(conf, TASK_MAP, 300, NULL);
    assert_string_equal(options, "-Dname='a  b' -Xms300m -ea -Xmx300m");
}

TEST(each_scheduler_rounds_its_own_way)
{
    g_autoptr(Conf) conf = CONF(MINIMUM_ALLOCATION_KEY, "300", MAXIMUM_ALLOCATION_KEY, "1000",
                                "yarn.scheduler.increment-allocation-mb", "128");
    struct limits limits;
    assert_true(limits_read(conf, &limits, NULL));
    assert_int_equal(limits_grant(&limits, 1), 300);
    assert_int_equal(limits_grant(&limits, 301), 600);
    assert_int_equal(limits_grant(&limits, 901), 1000);
    conf_set(conf, "yarn.resourcemanager.scheduler.class", "fair.FairScheduler", false);
    assert_true(limits_read(conf, &limits, NULL));
    assert_int_equal(limits_grant(&limits, 1), 384);
    assert_int_equal(limits_grant(&limits, 385), 512);
}

TEST(a_key_is_the_name_less_dates_and_numbers)
{
    static const char *const cases[][2] = {
        {"word count", "word count"},
        {"report_2026-01-03_eu", "report_eu"},
        {"etl (2026-01-03T10:00:00Z)", "etl"},
        {"load Jan 3rd, 2026", "load"},
        {"load Tuesday 29 September 2026 UTC", "load"},
        {"may market 03-March-2026 roll-up", "may market roll-up"},
        {"dedup 123e4567-e89b-12d3-a456-426614174000", "dedup"},
        {"build 9fceb02d0ae598e9 decade", "build decade"},
        {"\u65e5\u6b21\u96c6\u8a08 20260103", "\u65e5\u6b21\u96c6\u8a08"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *key = job_key_from_name(cases[i][0]);
        assert_string_equal(key, cases[i][1]);
    }
    assert_null(job_key_from_name("2026-01-03"));
}

static char *streaming_key(const char *name, const char *mapper)
{
    g_autoptr(Conf) conf = CONF("mapreduce.job.name", name, "stream.map.streamprocessor", mapper);
    return job_key_read(conf);
}

TEST(unnamed_streaming_jobs_differ_by_their_programs)
{
    g_autofree char *monday = streaming_key("streamjob81.jar", "count.py+--day+2026-03-02");
    g_autofree char *tuesday = streaming_key("streamjob7.jar", "count.py+--day+2026-03-03");
    g_autofree char *other = streaming_key("streamjob81.jar", "train.py");
    assert_string_equal(monday, tuesday);
    assert_string_not_equal(monday, other);
}

TEST(an_envelope_finds_an_exact_line)
{
    g_autoptr(GArray) points = g_array_new(FALSE, FALSE, sizeof(struct point));
    for (int64_t mib = 10; mib <= 100; mib += 10)
        g_array_append_vals(points, &(struct point){mib * MIB, 50 + 3.0 * mib}, 1);
    struct envelope envelope = envelope_fit(points, 0, INFINITY);
    assert_float_equal(envelope_at(&envelope, 55 * MIB), 215, 0.001);
    assert_float_equal(envelope_at(&envelope, 0), 80, 0.001);
    assert_in_range(envelope_at(&envelope, 200 * MIB), 650, 750);
}

TEST(equal_inputs_show_no_slope_so_growth_is_assumed)
{
    g_autoptr(GArray) points = g_array_new(FALSE, FALSE, sizeof(struct point));
    g_array_append_vals(points, (struct point[]){{128 * MIB, 290}, {128 * MIB + 1, 300}}, 2);
    struct envelope envelope = envelope_fit(points, 100, INFINITY);
    assert_float_equal(envelope_at(&envelope, 64 * MIB), 300, 0.001);
    assert_in_range(envelope_at(&envelope, 256 * MIB), 500, 600);
}

static int64_t any_size(GRand *random, int most_mb)
{
    switch (g_rand_int_range(random, 0, 30)) {
    case 0:
        return UNKNOWN;
    case 1:
        return INT64_MAX;
    case 2:
        return 0;
    default:
        return g_rand_int_range(random, 1, most_mb) * MIB;
    }
}

static void add_any_record(GArray *samples, GRand *random)
{
    static const char *const ends[] = {END_HEAP_EXHAUSTED, END_PHYSICAL_LIMIT, END_VIRTUAL_LIMIT,
                                       END_KILLED};
    g_autoptr(Record) record = record_new();
    for (size_t i = 0; i < record_field_count; i++)
        if (!field_is_text(&record_fields[i]))
            FIELD_VALUE(int64_t, &record_fields[i], record) = any_size(random, 2000);
    int end = g_rand_int_range(random, 0, 20);
    record_set_text(&record->end_reason, end < 4 ? ends[end] : END_FINISHED);
    record_set_text(&record->kind, "map");
    record->job_id = g_strdup_printf("job_%d", g_rand_int_range(random, 0, 3));
    record->sort_mb = 100;
    record->configured_mb = record->granted_mb = 1024;
    samples_add(samples, record);
}

TEST(any_records_give_requests_in_order_and_in_bounds)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 2000; round++) {
        g_autoptr(Conf) conf = CONF(VIRTUAL_CHECK_KEY, round & 1 ? "true" : "false",
                                    "map.memory-autoset.enabled", round & 2 ? "true" : "false");
        g_autoptr(GArray) samples = samples_new();
        for (int count = g_rand_int_range(random, 0, 12); count > 0; count--)
            add_any_record(samples, random);
        g_autoptr(Advisor) advisor = advisor_new(conf, "map", samples, NULL);
        int64_t last_mb = 0;
        for (int64_t bytes = 1; bytes < INT64_MAX / 3; bytes *= 3) {
            struct advice advice = advisor_advise(advisor, bytes);
            assert_in_range(advice.request_mb, last_mb, 8192);
            assert_in_range(advice.heap_mb, 150, advice.request_mb - 1);
            assert_in_range(advice.granted_mb, advice.request_mb, 8192);
            last_mb = advice.request_mb;
        }
    }
}

TEST(an_envelope_is_above_every_point)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int round = 0; round < 2000; round++) {
        g_autoptr(GArray) points = g_array_new(FALSE, FALSE, sizeof(struct point));
        for (int count = g_rand_int_range(random, 1, 20); count > 0; count--)
            g_array_append_vals(points,
                                &(struct point){any_size(random, 20), g_rand_double(random)}, 1);
        struct envelope envelope = envelope_fit(points, 0, INFINITY);
        for (size_t i = 0; i < points->len; i++) {
            struct point point = g_array_index(points, struct point, i);
            assert_true(envelope_at(&envelope, point.input_bytes) >= point.mb - 1e-6);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_rule_is_exact_and_rounds_up),
        cmocka_unit_test(the_first_size_stays_the_unit),
        cmocka_unit_test(a_resource_setting_overrides_the_size_and_not_the_heap),
        cmocka_unit_test(a_new_heap_keeps_the_other_options),
        cmocka_unit_test(each_scheduler_rounds_its_own_way),
        cmocka_unit_test(a_key_is_the_name_less_dates_and_numbers),
        cmocka_unit_test(unnamed_streaming_jobs_differ_by_their_programs),
        cmocka_unit_test(an_envelope_finds_an_exact_line),
        cmocka_unit_test(equal_inputs_show_no_slope_so_growth_is_assumed),
        cmocka_unit_test(any_records_give_requests_in_order_and_in_bounds),
        cmocka_unit_test(an_envelope_is_above_every_point),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
