/* tests/hadoop/test_autoset_inputs.py checks the caller's own files against Hadoop. */
#include "hadoop/conf.h"
#include "hadoop/splits.h"

#include <sys/mman.h>
#include <unistd.h>

#include "unit.h"

#define SITE(body) "<configuration>" body "</configuration>"
#define ENTRY(key, value) "<property><name>" key "</name><value>" value "</value></property>"

static bool load(struct conf *conf, const char *text, GError **error)
{
    int fd = memfd_create("job.xml", 0);
    assert_int_equal(pwrite(fd, text, strlen(text), 0), strlen(text));
    bool loaded = conf_load_untrusted(conf, fd, "job.xml", error);
    close(fd);
    return loaded;
}

static void assert_refused(const char *text, const char *cause)
{
    g_autoptr(Conf) conf = conf_new();
    g_autoptr(GError) error = NULL;
    assert_false(load(conf, text, &error));
    if (!strstr(error->message, cause))
        fail_msg("'%s' lacks '%s'", error->message, cause);
}

static char *repeated(const char *before, const char *text, size_t times, const char *after)
{
    GString *whole = g_string_new(before);
    while (times--)
        g_string_append(whole, text);
    return g_string_free(g_string_append(whole, after), FALSE);
}

TEST(a_tenant_reaches_no_other_file)
{
    assert_refused(SITE("<include href='other.xml'/>"), "may not include");
    assert_refused("<!DOCTYPE c [<!ENTITY e SYSTEM 'other.xml'>]>" SITE("&e;"), "entities");
    assert_refused("<!DOCTYPE c [<!ENTITY e 'text'>]>" SITE("&e;"), "entities");
}

TEST(a_tenant_sees_none_of_our_environment)
{
    g_setenv("TEST_SETTING", "ours", TRUE);
    g_autoptr(Conf) conf = conf_new();
    assert_true(load(conf,
                     SITE(ENTRY("a", "${env.TEST_SETTING:-none} ${env.TEST_SETTING}")
                              ENTRY("b", "${user.home}")),
                     NULL));
    g_autofree char *text = NULL;
    assert_true(conf_text(conf, "a", &text, NULL));
    assert_string_equal(text, "none ${env.TEST_SETTING}");
    assert_true(conf_text(conf, "b", &text, NULL));
    assert_string_equal(text, "${user.home}");
}

TEST(each_limit_has_its_message)
{
    static const struct {
        const char *before, *text;
        size_t times;
        const char *cause;
    } cases[] = {
        {"<configuration>", "<a>", 40, "nested over 32"},
        {"<configuration>", "<a/>", 200001, "over 200000 elements"},
        {"<configuration><!--", "0123456789abcdef", 70000, "over 1 MiB"},
        {"<configuration>", "0123456789abcdef", 1 << 20, "over 16 MiB"},
        {"<html>", "", 0, "not <configuration>"},
        {"", "", 0, "line 1: no element found"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text = repeated(cases[i].before, cases[i].text, cases[i].times, "");
        assert_refused(text, cases[i].cause);
    }
}

TEST(a_long_value_fails_only_its_own_reader)
{
    g_autofree char *file = repeated(
        "<configuration><property><name>paths</name><value>", "/input/part,", 200000,
        "</value></property>" ENTRY("mb", "7") ENTRY("copy", "${paths}") "</configuration>");
    g_autoptr(Conf) conf = conf_new();
    assert_true(load(conf, file, NULL));
    int64_t mb = 0;
    assert_true(conf_integer(conf, "mb", &mb, NULL));
    assert_int_equal(mb, 7);
    g_autofree char *text = NULL;
    assert_false(conf_text(conf, "paths", &text, NULL));
    assert_false(conf_text(conf, "copy", &text, NULL));
}

static const char two_splits[] = "META-SPL\x01\x02"
                                 "\x01\x02n1\x07\x8c\x08\x00\x00\x00"
                                 "\x00\x8f\x80\x05";

TEST(splits_cut_anywhere_are_refused)
{
    size_t size = sizeof two_splits - 1;
    g_autoptr(GArray) lengths = splits_parse(two_splits, size, "splits", NULL);
    assert_int_equal(lengths->len, 2);
    assert_int_equal(g_array_index(lengths, int64_t, 0), 134217728);
    assert_int_equal(g_array_index(lengths, int64_t, 1), 5);
    for (size_t cut = 0; cut < size; cut++) {
        g_autofree char *copy = g_memdup2(two_splits, cut);
        assert_null(splits_parse(copy, cut, "splits", NULL));
    }
    assert_null(splits_parse(two_splits, size + 1, "splits", NULL));
}

TEST(damaged_splits_give_no_negative_length)
{
    size_t size = sizeof two_splits - 1;
    for (size_t i = 0; i < size * 256; i++) {
        g_autofree char *copy = g_memdup2(two_splits, size);
        copy[i / 256] = (char)i;
        g_autoptr(GArray) lengths = splits_parse(copy, size, "splits", NULL);
        for (size_t split = 0; lengths && split < lengths->len; split++)
            assert_true(g_array_index(lengths, int64_t, split) >= 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_tenant_reaches_no_other_file),
        cmocka_unit_test(a_tenant_sees_none_of_our_environment),
        cmocka_unit_test(each_limit_has_its_message),
        cmocka_unit_test(a_long_value_fails_only_its_own_reader),
        cmocka_unit_test(splits_cut_anywhere_are_refused),
        cmocka_unit_test(damaged_splits_give_no_negative_length),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
