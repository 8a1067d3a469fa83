#include "error.h"
#include "explain/explanation.h"

#include <inttypes.h>
#include <jansson.h>
#include <string.h>

enum { PAGE_COLUMNS = 80, LABEL_COLUMNS = 16 };

static void print_paragraph(FILE *to, const char *text)
{
    g_autofree char *safe = printable(text);
    g_auto(GStrv) words = g_strsplit(safe, " ", -1);
    size_t column = 0;
    for (char **word = words; *word; word++) {
        if (column > 0 && column + 1 + strlen(*word) > PAGE_COLUMNS) {
            fputc('\n', to);
            column = 0;
        }
        column += fprintf(to, "%s%s", column ? " " : "  ", *word);
    }
    fputc('\n', to);
}

/* `lines` holds a label and then a field's name for each line, and is NULL-ended. */
static void print_known(FILE *to, const struct record *record, const char *const *lines)
{
    for (; *lines; lines += 2) {
        const struct field *field = record_field(lines[1]);
        g_autofree char *value = output_cell(field, record);
        if (output_is_known(field, record))
            fprintf(to, "  %-*s%s\n", LABEL_COLUMNS, lines[0], value);
    }
}
#define PRINT_KNOWN(to, record, ...) print_known(to, record, (const char *[]){__VA_ARGS__, NULL})

static void print_holders(FILE *to, const struct record *record)
{
    json_auto_t *processes = json_loads(record->peak_processes ?: "[]", 0, NULL);
    for (size_t i = 0; i < json_array_size(processes); i++) {
        const char *comm;
        json_int_t pid, bytes;
        if (json_unpack(json_array_get(processes, i), "{s:I,s:s,s:I}", "pid", &pid, "comm", &comm,
                        "memory_bytes", &bytes) != 0)
            continue;
        g_autofree char *name = printable(comm);
        g_autofree char *size = output_human(FIELD_BYTES, bytes);
        fprintf(to, "  %-*s%-11s%s (pid %lld)\n", LABEL_COLUMNS, i ? "" : "held by", size, name,
                pid);
    }
}

static void print_advice(FILE *to, const struct explanation *explanation)
{
    fputs("\nWhat to change\n", to);
    if (!known(explanation->request_mb)) {
        print_paragraph(to, "There is no advice for this kind of task. Compare its peak with its "
                            "grant.");
        return;
    }
    fprintf(to, "  %-*s%" PRId64 " MB\n", LABEL_COLUMNS, "ask for", explanation->request_mb);
    if (known(explanation->heap_mb))
        fprintf(to, "  %-*s%" PRId64 " MB\n", LABEL_COLUMNS, "with a heap of",
                explanation->heap_mb);
    print_paragraph(to, explanation->advice);
    if (explanation->options) {
        g_autofree char *options = printable(explanation->options);
        fprintf(to, "  For all of the job's tasks of this kind:\n    %s\n", options);
    }
}

void explanation_print(FILE *to, const struct explanation *explanation)
{
    const struct record *record = &explanation->record;
    g_autofree char *id = printable(record->id ?: "-");
    fprintf(to, "%s\n", id);
    PRINT_KNOWN(to, record, "kind", "kind", "job", "job_name", "user", "user", "uid", "uid",
                "queue", "queue", "host", "host", "container", "container_id", "started",
                "start_time", "ran for", "wall_ns", "CPU", "cpu_ns", "waited for CPU",
                "runqueue_wait_ns", "input", "input_bytes");

    g_autofree char *reason = printable(record->end_reason ?: "unknown");
    fprintf(to, "\nHow it ended: %s\n", reason);
    print_paragraph(to, explanation->ending);

    fputs("\nIts peak\n", to);
    PRINT_KNOWN(to, record, "at", "peak_time", "memory", "peak_memory_bytes", "  anonymous",
                "peak_anon_bytes", "  files", "peak_file_bytes", "  shared", "peak_shmem_bytes");
    print_holders(to, record);
    PRINT_KNOWN(to, record, "summed RSS", "peak_rss_bytes", "virtual size", "peak_vmem_bytes",
                "configured", "configured_mb", "granted", "granted_mb", "heap limit",
                "max_heap_bytes", "committed heap", "peak_committed_heap_bytes", "time in GC",
                "gc_time_ms");
    if (record->live_heap_exact == 1)
        PRINT_KNOWN(to, record, "live heap", "peak_live_heap_bytes");
    print_advice(to, explanation);
}
