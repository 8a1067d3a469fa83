#include "output/timestamp.h"
#include "store/export.h"
#include "store/writer.h"

#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <setjmp.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

struct fixture {
    char *folder, *paths[2];
    struct store *store;
    int64_t last_pid;
};

static int open_store(void **state)
{
    struct fixture *fixture = *state = g_new0(struct fixture, 1);
    fixture->folder = g_dir_make_tmp("taskmeter-store-XXXXXX", NULL);
    fixture->paths[0] = g_build_filename(fixture->folder, "records.db", NULL);
    fixture->store = store_open(fixture->paths[0], NULL);
    return !fixture->store;
}

static int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *status,
                        G_GNUC_UNUSED int type, G_GNUC_UNUSED struct FTW *place)
{
    return remove(path);
}

static int remove_store(void **state)
{
    g_autofree struct fixture *fixture = *state;
    g_autofree char *folder = fixture->folder;
    store_close(fixture->store);
    g_free(fixture->paths[0]);
    return nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

/* The records are numbered by their pid and start time. */
static bool put(struct fixture *fixture, int count, GError **error)
{
    g_autoptr(GPtrArray) records = g_ptr_array_new_with_free_func((GDestroyNotify)record_free);
    for (int i = 0; i < count; i++) {
        struct record *record = record_new();
        record->root_pid = record->root_start_ns = record->start_time = ++fixture->last_pid;
        record->host = g_strdup("node");
        record->boot_id = g_strdup("boot");
        record->job_name = g_strnfill(500, 'n');
        g_ptr_array_add(records, record);
    }
    return store_put(fixture->store, (struct record **)records->pdata, count, 10, error);
}

static void keep_copy(const struct record *record, void *records)
{
    g_ptr_array_add(records, record_copy(record));
}

static int by_start(const void *a, const void *b)
{
    const struct record *first = *(struct record *const *)a, *second = *(struct record *const *)b;
    if (first->start_time != second->start_time)
        return first->start_time < second->start_time ? -1 : 1;
    return g_strcmp0(first->id, second->id);
}

/* Oldest first. */
static GPtrArray *load_records(char *const *paths)
{
    g_autoptr(GPtrArray) records = g_ptr_array_new_with_free_func((GDestroyNotify)record_free);
    if (!store_read(paths, NULL, keep_copy, records, NULL))
        return NULL;
    g_ptr_array_sort(records, by_start);
    return g_steal_pointer(&records);
}

static int64_t stored_count(const struct fixture *fixture)
{
    g_autoptr(GPtrArray) records = load_records(fixture->paths);
    return records->len;
}

static void ignore_file(G_GNUC_UNUSED const struct exported_file *file, G_GNUC_UNUSED void *context)
{
}

static void export_all(const struct fixture *fixture)
{
    struct export_request request = {.folder = fixture->folder, .written = ignore_file};
    assert_true(store_export(fixture->paths, &request, NULL));
}

static void size_bound_drops_the_oldest_and_counts_the_unexported(void **state)
{
    struct fixture *fixture = *state;
    assert_true(put(fixture, 100, NULL));
    export_all(fixture);
    assert_true(put(fixture, 2900, NULL));
    assert_true(store_prune(fixture->store, &(struct store_bounds){.max_bytes = 500000}, NULL));

    struct stat status;
    assert_int_equal(stat(fixture->paths[0], &status), 0);
    assert_in_range(status.st_size, 450000, 500000);
    g_autoptr(GPtrArray) kept = load_records(fixture->paths);
    int64_t dropped = 3000 - kept->len;
    assert_int_equal(((struct record *)kept->pdata[0])->root_pid, dropped + 1);
    assert_int_equal(store_dropped_unexported(fixture->store), dropped - 100);
    g_autoptr(Store) reopened = store_open(fixture->paths[0], NULL);
    assert_int_equal(store_dropped_unexported(reopened), dropped - 100);
}

static void age_bound_drops_only_the_old(void **state)
{
    struct fixture *fixture = *state;
    assert_true(put(fixture, 1200, NULL));
    assert_true(sql_run(fixture->store->db, NULL,
                        "UPDATE records SET stored_time = stored_time - %" PRId64,
                        10 * NANOS_PER_DAY));
    assert_true(put(fixture, 5, NULL));
    const int64_t days[] = {0, INT64_MAX, 11, 9}, left[] = {1205, 1205, 1205, 5};
    for (size_t i = 0; i < G_N_ELEMENTS(days); i++) {
        assert_true(store_prune(fixture->store, &(struct store_bounds){0, days[i]}, NULL));
        assert_int_equal(stored_count(fixture), left[i]);
    }
    assert_int_equal(store_dropped_unexported(fixture->store), 1200);
}

static void a_clock_set_back_hides_nothing_from_export(void **state)
{
    struct fixture *fixture = *state;
    assert_true(sql_run(fixture->store->db, NULL, "UPDATE state SET last_stored = %" PRId64,
                        timestamp_now() + NANOS_PER_DAY));
    for (int i = 0; i < 2; i++) {
        assert_true(put(fixture, 1, NULL));
        export_all(fixture);
    }
    g_autofree char *day = g_build_filename(fixture->folder, "date=1970-01-01", NULL);
    g_autoptr(GPtrArray) exported = load_records((char *[]){day, NULL});
    assert_int_equal(exported->len, 2);
}

static void assert_put_fails(struct fixture *fixture, const char *cause)
{
    g_autoptr(GError) error = NULL;
    assert_false(put(fixture, 300, &error));
    assert_non_null(strstr(error->message, cause));
    assert_non_null(strstr(error->message, fixture->paths[0]));
    assert_int_equal(stored_count(fixture), 0);
}

static void a_locked_store_can_be_tried_again(void **state)
{
    struct fixture *fixture = *state;
    g_autoptr(Store) other = store_open(fixture->paths[0], NULL);
    assert_true(sql_run(other->db, NULL, "BEGIN IMMEDIATE"));
    assert_put_fails(fixture, "locked");
    assert_true(sql_run(other->db, NULL, "COMMIT"));
    assert_true(put(fixture, 300, NULL));
    assert_int_equal(stored_count(fixture), 300);
}

static void a_full_store_takes_none_of_a_batch_and_can_be_tried_again(void **state)
{
    struct fixture *fixture = *state;
    assert_true(sql_run(fixture->store->db, NULL, "PRAGMA max_page_count = 30"));
    assert_put_fails(fixture, "full");
    assert_true(sql_run(fixture->store->db, NULL, "PRAGMA max_page_count = 3000"));
    assert_true(put(fixture, 300, NULL));
    assert_int_equal(stored_count(fixture), 300);
}

static void reading_leaves_the_writer_its_lock(void **state)
{
    struct fixture *fixture = *state;
    assert_true(put(fixture, 1, NULL));
    int file = open(fixture->paths[0], O_RDONLY);
    assert_int_equal(stored_count(fixture), 1);
    struct flock probe = {.l_type = F_WRLCK};
    assert_int_equal(fcntl(file, F_OFD_GETLK, &probe), 0);
    assert_int_equal(probe.l_type, F_RDLCK);
    close(file);
}

int main(void)
{
#define STORE_TEST(name) cmocka_unit_test_setup_teardown(name, open_store, remove_store)
    const struct CMUnitTest tests[] = {
        STORE_TEST(size_bound_drops_the_oldest_and_counts_the_unexported),
        STORE_TEST(age_bound_drops_only_the_old),
        STORE_TEST(a_clock_set_back_hides_nothing_from_export),
        STORE_TEST(a_locked_store_can_be_tried_again),
        STORE_TEST(a_full_store_takes_none_of_a_batch_and_can_be_tried_again),
        STORE_TEST(reading_leaves_the_writer_its_lock),
    };
    return cmocka_run_group_tests_name("store", tests, NULL, NULL);
}
