#include "history/reader.h"

#include "error.h"
#include "history/decode.h"

#include <errno.h>
#include <inttypes.h>

enum { CHUNK_BYTES = 128 << 10 };

struct reader {
    FILE *file;
    char *buffer;        /* has room for the largest event; only what is used becomes resident */
    struct slice unread; /* within the buffer */
    int64_t bytes_read, line;
    struct history_event event;
    event_visitor *visit;
    void *context;
    GError *error;
};

static int64_t position(const struct reader *reader)
{
    return reader->bytes_read - (int64_t)reader->unread.length;
}

/* False at the end of the file, or with the error set. */
static bool read_more(struct reader *reader)
{
    size_t held = reader->unread.length;
    if (held == HISTORY_MAX_EVENT_BYTES)
        return fail(&reader->error, "the event at byte %" PRId64 " is longer than %d MiB",
                    position(reader), HISTORY_MAX_EVENT_BYTES >> 20);
    memmove(reader->buffer, reader->unread.start, held);
    /* Doubling keeps the cost of starting a long event again in proportion to its length. */
    size_t wanted = MIN(MAX(held, CHUNK_BYTES), HISTORY_MAX_EVENT_BYTES - held);
    size_t got = fread(reader->buffer + held, 1, wanted, reader->file);
    reader->unread = (struct slice){reader->buffer, held + got};
    reader->bytes_read += (int64_t)got;
    if (ferror(reader->file))
        return fail(&reader->error, "%s", g_strerror(errno));
    return got > 0;
}

// NOLINTBEGIN(clang-analyzer-core.uninitialized.ArraySubscript): it misses fread()'s writes
static struct slice trimmed(struct slice text)
{
    while (text.length && g_ascii_isspace(text.start[text.length - 1]))
        text.length--;
    for (; text.length && g_ascii_isspace(*text.start); text.length--)
        text.start++;
    return text;
}
// NOLINTEND(clang-analyzer-core.uninitialized.ArraySubscript)

/* Gives the next line that is not blank. Where the file ends first, returns false and gives what
 * there is of it. */
static bool read_line(struct reader *reader, struct slice *line)
{
    do {
        const char *end;
        while (!(end = memchr(reader->unread.start, '\n', reader->unread.length)))
            if (!read_more(reader)) {
                *line = trimmed(reader->unread);
                return false;
            }
        size_t length = end + 1 - reader->unread.start;
        *line = trimmed((struct slice){reader->unread.start, length});
        reader->unread = (struct slice){end + 1, reader->unread.length - length};
        reader->line++;
    } while (line->length == 0);
    return true;
}

static bool starts_with(struct slice text, const char *prefix)
{
    text.length = MIN(text.length, strlen(prefix));
    return slice_is(text, prefix);
}

/* These return whether the file ended where an event did. */
static bool read_json_events(struct reader *reader)
{
    for (bool whole = true; whole && !reader->error;) {
        struct slice line;
        whole = read_line(reader, &line);
        /* A task repeats its attempt's counters: half of the file need not be parsed. */
        if (reader->error || !line.length || (whole && starts_with(line, "{\"type\":\"TASK_")))
            continue;
        g_autoptr(GStringChunk) parsed = decode_json(line, &reader->event);
        if (parsed)
            reader->visit(&reader->event, reader->context, &reader->error);
        else if (whole)
            fail(&reader->error, "line %" PRId64 " is not an event", reader->line);
        else
            return false;
    }
    return true;
}

static bool read_binary_events(struct reader *reader, const struct step *plan)
{
    while (!reader->error) {
        enum decoded outcome = decode_binary(plan, &reader->unread, &reader->event);
        if (outcome == DECODED)
            reader->visit(&reader->event, reader->context, &reader->error);
        else if (outcome == DAMAGED)
            fail(&reader->error, "the event at byte %" PRId64 " is damaged", position(reader));
        else if (!read_more(reader))
            break;
    }
    return reader->unread.length == 0;
}

static bool read_file(struct reader *reader)
{
    struct slice line;
    read_line(reader, &line);
    if (starts_with(line, "\xef\xbb\xbf"))
        line = (struct slice){line.start + 3, line.length - 3};
    bool binary = slice_is(line, "Avro-Binary");
    if (!binary && !slice_is(line, "Avro-Json")) {
        if (!ferror(reader->file)) {
            g_clear_error(&reader->error);
            fail(&reader->error, "%s",
                 reader->bytes_read ? "it does not start with Avro-Binary or Avro-Json"
                                    : "it is empty");
        }
        return false;
    }
    if (!read_line(reader, &line))
        return false;
    struct step *plan = plan_new(line.start, line.length, &reader->error);
    if (!plan)
        return false;
    bool whole = binary ? read_binary_events(reader, plan) : read_json_events(reader);
    plan_free(plan);
    return whole;
}

bool history_read_events(FILE *file, event_visitor *visit, void *context, bool *cut_off,
                         GError **error)
{
    g_autofree char *buffer = g_malloc(HISTORY_MAX_EVENT_BYTES);
    g_autoptr(GArray) counters = g_array_new(false, false, sizeof(struct event_counter));
    struct reader reader = {.file = file,
                            .buffer = buffer,
                            .unread = {buffer, 0},
                            .event.counters = counters,
                            .visit = visit,
                            .context = context};
    *cut_off = !read_file(&reader);
    if (!reader.error)
        return true;
    g_propagate_error(error, reader.error);
    return false;
}
