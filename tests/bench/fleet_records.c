/* fleet_records FOLDER RECORDS STORES: makes up the records of 500 nodes, with every field set.
 * A job has 100 tasks, each on another node, and 50 jobs run at once. */
#include "error.h"
#include "output/timestamp.h"
#include "store/writer.h"

#include <stdlib.h>

enum { NODES = 500, TASKS_PER_JOB = 100, JOBS_AT_ONCE = 50, BATCH = 50000 };

static void fill_numbers(struct record *record, GRand *chance)
{
    static const int64_t usual_most[] = {
        [FIELD_COUNT] = 1000,     [FIELD_FLAG] = 1,          [FIELD_BYTES] = 1 << 30,
        [FIELD_MEGABYTES] = 4096, [FIELD_NANOS] = 1LL << 38, [FIELD_MILLIS] = 10000,
        [FIELD_TIME] = 1LL << 60,
    };
    for (const struct field *field = record_fields; field < record_fields + record_field_count;
         field++)
        if (!field_is_text(field))
            FIELD_VALUE(int64_t, field, record) = g_rand_double(chance) * usual_most[field->type];
}

static struct record *make_up(int serial, int job, int task, int node, GRand *chance)
{
    struct record *record = record_new();
    fill_numbers(record, chance);
    record->id = g_strdup_printf("attempt_1700000000000_%04d_m_%06d_0", job, task);
    record->attempt_id = g_strdup(record->id);
    record->application_id = g_strdup_printf("application_1700000000000_%04d", job);
    record->job_id = g_strdup_printf("job_1700000000000_%04d", job);
    record->container_id = g_strdup_printf("container_e17_1700000000000_%04d_01_%06d", job, task);
    record->host = g_strdup_printf("node%03d.example.com", node);
    record->boot_id = g_strdup_printf("5d1c0a52-7f0e-4c57-9d0b-3a6f1e2b8%03d", node);
    record->user = g_strdup_printf("user%d", job % 50);
    record->queue = g_strdup_printf("root.queue%d", job % 10);
    record->job_name = g_strdup_printf("nightly step %d 2026-03-01", job % 1000);
    record->job_key = g_strdup_printf("nightly step %d", job % 1000);
    record->kind = g_strdup("map");
    record->end_reason = g_strdup("finished");
    record->granted_source = g_strdup("nodemanager");
    record->gc_collector = g_strdup("G1");
    record->peak_processes =
        g_strdup("[{\"pid\":41233,\"comm\":\"java\",\"memory_bytes\":412332032},"
                 "{\"pid\":41220,\"comm\":\"bash\",\"memory_bytes\":3145728}]");
    record->root_pid = serial % 4000000;
    record->root_start_ns = serial * NANOS_PER_SECOND / 10;
    record->start_time = 1770000000 * NANOS_PER_SECOND + record->root_start_ns;
    record->configured_mb = record->granted_mb = 1024;
    return record;
}

static bool fill(const char *path, int records, int index, int stores, GError **error)
{
    g_autoptr(Store) store = store_open(path, error);
    if (!store ||
        !sql_run(store->db, error, "PRAGMA cache_size = -200000; PRAGMA synchronous = OFF"))
        return false;
    g_autoptr(GRand) chance = g_rand_new_with_seed(index);
    g_autoptr(GPtrArray) batch = g_ptr_array_new_with_free_func((GDestroyNotify)record_free);
    for (int serial = 0; serial < records; serial++) {
        int job = serial / (TASKS_PER_JOB * JOBS_AT_ONCE) * JOBS_AT_ONCE + serial % JOBS_AT_ONCE;
        int task = serial / JOBS_AT_ONCE % TASKS_PER_JOB;
        int node = (job * 7 + task * 3) % NODES;
        if (node % stores == index)
            g_ptr_array_add(batch, make_up(serial, job, task, node, chance));
        if (batch->len < BATCH && serial + 1 < records)
            continue;
        if (!store_put(store, (struct record **)batch->pdata, batch->len, 0, error))
            return false;
        g_ptr_array_set_size(batch, 0);
    }
    return true;
}

int main(int argc, char **argv)
{
    g_assert(argc == 4);
    int records = atoi(argv[2]), stores = atoi(argv[3]);
    for (int index = 0; index < stores; index++) {
        g_autoptr(GError) error = NULL;
        g_autofree char *path = g_strdup_printf("%s/%d.db", argv[1], index);
        if (!fill(path, records, index, stores, &error)) {
            say("%s", error->message);
            return 1;
        }
    }
    return 0;
}
