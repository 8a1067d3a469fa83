#include "agent/server_groups.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void count_users(struct groups *groups, int first, int count, int64_t now)
{
    for (int i = first; i < first + count; i++) {
        g_autofree char *user = g_strdup_printf("u%d", i);
        groups_values(groups, "map", user, now)[0]++;
    }
}

/* -1 if the user has no group. */
static int total(const struct groups *groups, const char *user)
{
    g_autofree char *labels = g_strdup_printf("kind=\"map\",user=\"%s\"", user);
    const struct group *group = g_hash_table_lookup(groups->by_labels, labels);
    return group ? (int)group->values[0] : -1;
}

static void users_beyond_the_bound_share_a_group(G_GNUC_UNUSED void **state)
{
    struct groups groups = groups_new(1);
    count_users(&groups, 0, 10000, 0);
    count_users(&groups, 0, 1, 3600);
    assert_int_equal(g_hash_table_size(groups.by_labels), 257);
    assert_int_equal(total(&groups, "u0"), 2);
    assert_int_equal(total(&groups, "(other)"), 10000 - 256);
    groups_clear(&groups);
}

static void idle_users_give_way_only_when_room_is_short(G_GNUC_UNUSED void **state)
{
    struct groups groups = groups_new(1);
    count_users(&groups, 0, 255, 0);
    count_users(&groups, 255, 1, 5000);
    assert_int_equal(total(&groups, "u1"), 1);
    count_users(&groups, 0, 1, 5000);
    count_users(&groups, 256, 1, 5000);
    assert_int_equal(total(&groups, "u0"), 2);
    assert_int_equal(total(&groups, "u1"), -1);
    assert_int_equal(total(&groups, "u256"), 1);
    assert_int_equal(total(&groups, "(other)"), -1);
    groups_clear(&groups);
}

static void a_label_stays_text_and_is_cut_between_characters(G_GNUC_UNUSED void **state)
{
    g_autoptr(GString) labels = g_string_new(NULL);
    labels_add(labels, "a", "\"\\\n}");
    labels_add(labels, "b", NULL);
    assert_string_equal(labels->str, "a=\"\\\"\\\\?}\",b=\"\"");

    g_autoptr(GString) long_name = g_string_new(NULL);
    for (int i = 0; i < 200; i++)
        g_string_append(long_name, "é");
    labels_add(g_string_truncate(labels, 0), "a", long_name->str);
    assert_int_equal(labels->len, strlen("a=\"\"") + 128 * strlen("é"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(users_beyond_the_bound_share_a_group),
        cmocka_unit_test(idle_users_give_way_only_when_room_is_short),
        cmocka_unit_test(a_label_stays_text_and_is_cut_between_characters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
