/* Reads records from JSON Lines: an export, or what `run` and `report` print. */
#include "error.h"
#include "output/json.h"
#include "store/source.h"

#include <errno.h>

/* A record takes about 2 KiB. */
enum { LONGEST_LINE = 1 << 20 };

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

static bool is_one_of(const char *wanted, const char *a, const char *b, const char *c)
{
    return !wanted || !g_strcmp0(wanted, a) || !g_strcmp0(wanted, b) || !g_strcmp0(wanted, c);
}

static bool matches(const struct store_filter *filter, const struct record *record)
{
    return is_one_of(filter->job, record->job_id, record->application_id, record->job_key) &&
           is_one_of(filter->id, record->id, record->attempt_id, record->container_id) &&
           is_one_of(filter->user, record->user, NULL, NULL) &&
           is_one_of(filter->queue, record->queue, NULL, NULL) &&
           (!filter->since || record->start_time >= filter->since);
}

static bool parse(const char *line, const GArray *fields, struct stored_record *stored,
                  GError **error)
{
    json_error_t fault;
    json_auto_t *object = json_loads(line, JSON_REJECT_DUPLICATES, &fault);
    if (!object)
        return fail(error, "%s", fault.text);
    static const char *const key[] = {"host", "boot_id", "root_pid", "root_start_ns"};
    for (size_t i = 0; i < G_N_ELEMENTS(key); i++)
        if (!json_object_get(object, key[i]))
            return fail(error, "this is no record, as it has no \"%s\"", key[i]);
    return row_from_json(object, FIELDS_OF(fields), stored, error);
}

bool lines_scan(const char *path, const struct scan *scan, GError **error)
{
    g_autoptr(FILE) file = fopen(path, "re");
    if (!file)
        return fail(error, "cannot read %s: %s. Check the path.", path, g_strerror(errno));
    g_autoptr(GArray) fields = stored_fields(NULL);
    g_autoptr(Record) record = g_realloc(record_new(), sizeof(struct stored_record));
    g_autofree char *line = g_malloc(LONGEST_LINE);
    for (size_t number = 1; fgets(line, LONGEST_LINE, file); number++) {
        const char *text = g_str_has_prefix(line, "\xef\xbb\xbf") ? line + 3 : line;
        if (!text[strspn(text, " \t\r\n")])
            continue;
        g_autoptr(GError) cause = NULL;
        if (!parse(text, fields, (struct stored_record *)record, &cause))
            return fail(error,
                        "%s, line %zu: %s. Give a store, or JSON Lines in UTF-8 as "
                        "`taskmeter export` writes them.",
                        path, number, cause->message);
        if (matches(scan->filter, record))
            scan->visit(record, scan->context);
    }
    return !ferror(file) ||
           fail(error, "cannot read %s: %s. Check the disk.", path, g_strerror(errno));
}
