#include "batch.h"

#include "truth.h"

#include <sys/wait.h>

/* Tasks differ by their number, so that one's figures cannot pass for another's. */
static int held_mib(int task)
{
    return task % 50 == 0 ? 12 : 0;
}

static int children(int task)
{
    return task % 10 == 1;
}

struct batch *batch_new(struct agent *agent, const char *prefix)
{
    struct batch *batch = at_end(g_new(struct batch, 1), g_free);
    *batch = (struct batch){agent, prefix, g_array_new(false, false, sizeof(struct ending))};
    at_end(batch->endings, (GDestroyNotify)g_array_unref);
    return batch;
}

static pid_t start_task(struct batch *batch, int task)
{
    const char *work = held_mib(task)   ? text("alloc %d", held_mib(task))
                       : children(task) ? "fork { } reap"
                                        : "";
    return launch((struct launch){
        .arguments = words(WORKLOAD " %s exit %d", work, task % 100),
        .variable = agent_marker(batch->agent, text("%s%d", batch->prefix, task)),
    });
}

void batch_run(struct batch *batch, int count)
{
    enum { AT_ONCE = 16 };
    for (pid_t running[AT_ONCE]; count > 0; count -= AT_ONCE) {
        for (int i = 0; i < MIN(count, AT_ONCE); i++)
            running[i] = start_task(batch, batch->endings->len + i);
        for (int i = 0; i < MIN(count, AT_ONCE); i++) {
            struct ending ending = reap(running[i]);
            g_array_append_val(batch->endings, ending);
        }
    }
}

int batch_expect_records(struct batch *batch)
{
    int count = batch->endings->len, partial = 0;
    json_t *records = agent_records(batch->agent, batch->prefix, count);
    assert_int_equal(json_array_size(records), count);
    bool *seen = at_end(g_new0(bool, count), g_free);
    for (int i = 0; i < count; i++) {
        json_t *record = json_array_get(records, i);
        int task = number_after(record_text(record, "id"), batch->prefix);
        expect(task < count && !seen[task], "task %d has a second record", task);
        seen[task] = true;

        struct ending ending = g_array_index(batch->endings, struct ending, task);
        bool lossy = record_number(record, "lost_events") > 0;
        partial += lossy;
        struct truth truth = {.cpu_ns = ending.cpu_ns,
                              .rss_bytes = (held_mib(task) + 1) * MIB,
                              .processes = 1 + children(task),
                              .lossy = lossy};
        const char *faults = disagreement(record, truth);
        expect(!faults, "task %d:%s", task, faults);
        assert_int_equal(WEXITSTATUS(ending.status), task % 100);
        assert_int_equal(record_number(record, "exit_code"), task % 100);
    }
    return partial;
}
