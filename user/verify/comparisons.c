#include "verify/comparisons.h"

static const struct {
    const char *name;
    enum field_type unit;
} counters[] = {
    [COUNTER_CPU] = {"cpu", FIELD_NANOS},
    [COUNTER_RSS] = {"rss", FIELD_BYTES},
    [COUNTER_VMEM] = {"vmem", FIELD_BYTES},
    [COUNTER_PEAK_RSS] = {"peak_rss", FIELD_BYTES},
    [COUNTER_PEAK_VMEM] = {"peak_vmem", FIELD_BYTES},
};

/* A column holds times and sizes alike, so a table needs each figure as text. */
struct figure {
    int64_t number;
    char *text;
};

enum { KERNEL, PROCFS, PROCFS_LOW, PROCFS_HIGH, TOLERANCE, UNREAD, HADOOP, MISSED, FIGURES };

struct line {
    const char *id, *comm, *counter, *verdict, *note;
    int64_t pid;
    struct figure figures[FIGURES];
};

#define NUMBER(name, index)                                                   \
    {                                                                         \
        name, NULL, FIELD_COUNT, offsetof(struct line, figures[index].number) \
    }
#define TEXT(heading, index)                                                     \
    {                                                                            \
        heading, heading, FIELD_TEXT, offsetof(struct line, figures[index].text) \
    }

static const struct field data_fields[] = {
    FIELD(struct line, id, TEXT, NULL),
    FIELD(struct line, pid, COUNT, NULL),
    FIELD(struct line, comm, TEXT, NULL),
    FIELD(struct line, counter, TEXT, NULL),
    NUMBER("kernel", KERNEL),
    NUMBER("procfs", PROCFS),
    FIELD(struct line, verdict, TEXT, NULL),
    NUMBER("procfs_low", PROCFS_LOW),
    NUMBER("procfs_high", PROCFS_HIGH),
    NUMBER("tolerance", TOLERANCE),
    NUMBER("unread", UNREAD),
    NUMBER("hadoop", HADOOP),
    NUMBER("missed", MISSED),
    FIELD(struct line, note, TEXT, NULL),
};

static const struct field table_fields[] = {
    FIELD(struct line, pid, COUNT, "PID"),
    FIELD(struct line, comm, TEXT, "PROCESS OR TREE"),
    FIELD(struct line, counter, TEXT, "COUNTER"),
    TEXT("KERNEL", KERNEL),
    TEXT("PROCFS", PROCFS),
    FIELD(struct line, verdict, TEXT, "VERDICT"),
    TEXT("HADOOP", HADOOP),
    TEXT("MISSED", MISSED),
};

struct comparison_output {
    struct output *output;
    bool table, all_agree;
};

struct comparison_output *comparison_output_open(FILE *to, enum format format)
{
    struct comparison_output *output = g_new(struct comparison_output, 1);
    output->all_agree = true;
    output->table = format == FORMAT_TABLE;
    output->output = output->table
                         ? output_open(to, format, table_fields, G_N_ELEMENTS(table_fields))
                         : output_open(to, format, data_fields, G_N_ELEMENTS(data_fields));
    return output;
}

static int64_t nearest_reading(const struct comparison *comparison)
{
    int64_t middle = comparison->low + (comparison->high - comparison->low) / 2;
    return comparison->kernel > middle ? comparison->high : comparison->low;
}

static const char *note_on(const struct comparison *comparison)
{
    if (!known(comparison->kernel))
        return "procfs shows this process in the tree, and the kernel side does not";
    return comparison_exceeds(comparison) ? comparison->unseen : NULL;
}

void comparison_output_add(struct comparison_output *output, const char *id,
                           const struct comparison *comparison)
{
    bool agrees = comparison_agrees(comparison);
    bool polled = known(comparison->hadoop) && known(comparison->kernel);
    g_autofree char *comm = known(comparison->pid) ? g_utf8_make_valid(comparison->comm, -1) : NULL;
    struct line line = {
        .id = id,
        .pid = comparison->pid,
        .comm = output->table && !comm ? id : comm,
        .counter = counters[comparison->counter].name,
        .verdict = agrees ? "agree" : "differ",
        .note = note_on(comparison),
        .figures[KERNEL].number = comparison->kernel,
        .figures[PROCFS].number = nearest_reading(comparison),
        .figures[PROCFS_LOW].number = comparison->low,
        .figures[PROCFS_HIGH].number = comparison->high,
        .figures[TOLERANCE].number = comparison->tolerance,
        .figures[UNREAD].number = comparison->unread,
        .figures[HADOOP].number = comparison->hadoop,
        .figures[MISSED].number =
            polled ? MAX(0, comparison->kernel - comparison->hadoop) : UNKNOWN,
    };
    for (int i = 0; i < FIGURES; i++)
        line.figures[i].text =
            output_human(counters[comparison->counter].unit, line.figures[i].number);
    (agrees ? output_row : output_alarming_row)(output->output, &line);
    for (int i = 0; i < FIGURES; i++)
        g_free(line.figures[i].text);
    output->all_agree &= agrees;
}

bool comparison_output_close(struct comparison_output *output)
{
    bool all_agree = output->all_agree;
    output_close(output->output);
    g_free(output);
    return all_agree;
}
