/* Reads records from JSON Lines: an export, or what `run` and `report` print. */
#include "error.h"
#include "output/json.h"
#include "store/source.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

/* A record takes about 2 KiB. */
enum { LONGEST_LINE = 1 << 20 };

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

/* A private copy of a pipe's text, which has no name. Returns NULL with errno set. */
static FILE *copy_pipe(const char *path)
{
    g_autofree char *name = NULL;
    int descriptor = g_file_open_tmp(NULL, &name, NULL);
    g_autoptr(FILE) copy = descriptor >= 0 && unlink(name) == 0 ? fdopen(descriptor, "w") : NULL;
    g_autoptr(FILE) pipe = copy ? fopen(path, "re") : NULL;
    if (!pipe)
        return NULL;
    char block[BUFSIZ];
    for (size_t size; (size = fread(block, 1, sizeof block, pipe)) > 0;)
        if (fwrite(block, 1, size, copy) != size)
            return NULL;
    return ferror(pipe) || fflush(copy) != 0 ? NULL : g_steal_pointer(&copy);
}

/* A command may read its sources several times, so a pipe's text is kept for as long as it runs. */
static FILE *open_text(const char *path)
{
    static GData *copies;
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISFIFO(status.st_mode))
        return fopen(path, "re");
    FILE *copy = g_datalist_get_data(&copies, path) ?: copy_pipe(path);
    if (!copy)
        return NULL;
    g_datalist_set_data(&copies, path, copy);
    return lseek(fileno(copy), 0, SEEK_SET) == 0 ? fdopen(dup(fileno(copy)), "r") : NULL;
}

typedef bool line_visitor(const char *line, void *context, GError **error);

static bool each_line(const char *path, line_visitor *visit, void *context, GError **error)
{
    g_autoptr(FILE) file = open_text(path);
    if (!file)
        return fail(error, "cannot read %s: %s. Check the path and, for a pipe, TMPDIR.", path,
                    g_strerror(errno));
    g_autofree char *line = g_malloc(LONGEST_LINE);
    for (size_t number = 1; fgets(line, LONGEST_LINE, file); number++) {
        g_autoptr(GError) cause = NULL;
        char *text = g_str_has_prefix(line, "\xef\xbb\xbf") ? line + 3 : line;
        if (strlen(line) == LONGEST_LINE - 1)
            fail(&cause, "the line is longer than 1 MiB");
        else if (!*line || (!strchr(line, '\n') && !feof(file)) || !g_utf8_validate(line, -1, NULL))
            fail(&cause, "this is not UTF-8 text, but compressed, UTF-16 or damaged");
        else if (*g_strchomp(text))
            visit(text, context, &cause);
        if (cause)
            return fail(error,
                        "%s, line %zu: %s. Give a store, or one whole JSON record on each line, as "
                        "`taskmeter export` writes them.",
                        path, number, cause->message);
    }
    return !ferror(file) ||
           fail(error, "cannot read %s: %s. Check the disk.", path, g_strerror(errno));
}

/* Finds root_start_ns without parsing. False unless the line is plainly a whole record. */
static bool peek_start(const char *line, int64_t *start)
{
    static const char key[] = "\"root_start_ns\":";
    const char *at = strstr(line, key);
    if (!at || line[0] != '{' || !g_str_has_suffix(line, "}") || strstr(at + 1, key))
        return false;
    char *end;
    *start = g_ascii_strtoll(at + strlen(key), &end, 10);
    return end > at + strlen(key) && (*end == ',' || *end == '}');
}

static bool parse(const char *line, const struct field *fields, size_t count, void *row,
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
    return row_from_json(object, fields, count, row, error);
}

struct search {
    const char *text;
    struct sieve *sieve;
};

static bool search_line(const char *line, void *context, GError **error)
{
    const struct search *search = context;
    /* An escape could spell the text in another way. */
    if (!strstr(line, search->text) && !strchr(line, '\\'))
        return true;
    struct record record;
    if (!peek_start(line, &record.root_start_ns) &&
        !parse(line, record_field("root_start_ns"), 1, &record, error))
        return false;
    sieve_add(search->sieve, record.root_start_ns);
    return true;
}

bool lines_search(const char *path, const char *text, struct sieve *sieve, GError **error)
{
    return each_line(path, search_line, &(struct search){text, sieve}, error);
}

struct reading {
    const struct scan *scan;
    struct record *stored; /* the start of a struct stored_record */
};

static bool scan_line(const char *line, void *context, GError **error)
{
    const struct reading *reading = context;
    const struct scan *scan = reading->scan;
    int64_t start;
    if (scan->sieve && peek_start(line, &start) && !sieve_has(scan->sieve, start))
        return true;
    if (!parse(line, FIELDS_OF(scan->fields), reading->stored, error))
        return false;
    scan->visit(reading->stored, scan->context);
    return true;
}

bool lines_scan(const char *path, const struct scan *scan, GError **error)
{
    g_autoptr(Record) stored = g_realloc(record_new(), sizeof(struct stored_record));
    return each_line(path, scan_line, &(struct reading){scan, stored}, error);
}
