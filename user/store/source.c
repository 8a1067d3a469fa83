#include "store/source.h"

#include "error.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <sys/stat.h>
#include <unistd.h>

static bool cannot_read(const char *path, int cause, GError **error)
{
    const char *remedy = "Check the path and the disk";
    if (cause == EACCES)
        remedy = "Run as root, or join the group taskmeter";
    else if (cause == ENOENT)
        remedy = "Name a store or an export with --store, or start `taskmeter agent` to make one";
    return fail(error, "cannot read %s: %s. %s.", path, g_strerror(cause), remedy);
}

/* Hadoop and Spark hide their own files behind a dot or an underscore. */
static bool is_hidden(const FTSENT *entry)
{
    return entry->fts_level > 0 && strchr("._", entry->fts_name[0]);
}

static bool is_named_as_records(const char *name)
{
    return g_regex_match_simple("\\.(db|sqlite3?|jsonl?|ndjson)(\\.(gz|bz2|xz|zst))?$", name,
                                G_REGEX_CASELESS, 0);
}

static bool add_file(const FTSENT *entry, struct sources *sources, GError **error)
{
    static const char magic[] = "SQLite format 3";
    char start[sizeof magic] = "";
    bool named = entry->fts_level == 0 || is_named_as_records(entry->fts_name);
    if (S_ISREG(entry->fts_statp->st_mode)) {
        int file = open(entry->fts_accpath, O_RDONLY | O_CLOEXEC);
        if (file < 0)
            return !named || cannot_read(entry->fts_path, errno, error);
        ssize_t length = read(file, start, sizeof start);
        close(file);
        if (length == sizeof magic && memcmp(start, magic, sizeof magic) == 0) {
            g_ptr_array_add(sources->stores, g_strdup(entry->fts_path));
            return true;
        }
    } else if (entry->fts_level > 0) {
        return true;
    }
    if (named)
        g_ptr_array_add(sources->exports, g_strdup(entry->fts_path));
    return true;
}

static bool add_entry(FTS *walk, FTSENT *entry, struct sources *sources, GError **error)
{
    if (is_hidden(entry)) {
        fts_set(walk, entry, FTS_SKIP);
        return true;
    }
    switch (entry->fts_info) {
    case FTS_F:
    case FTS_DEFAULT:
        return add_file(entry, sources, error);
    case FTS_SLNONE:
        return cannot_read(entry->fts_path, ENOENT, error);
    case FTS_DNR:
    case FTS_ERR:
    case FTS_NS:
        return cannot_read(entry->fts_path, entry->fts_errno, error);
    default:
        return true;
    }
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

static bool add_path(char *path, struct sources *sources, GError **error)
{
    FTS *walk = fts_open((char *[]){path, NULL}, FTS_LOGICAL, by_name);
    if (!walk)
        return cannot_read(path, errno, error);
    bool ok = true;
    for (FTSENT *entry; ok && (entry = fts_read(walk));)
        ok = add_entry(walk, entry, sources, error);
    fts_close(walk);
    return ok;
}

bool sources_find(char *const *paths, struct sources *sources, GError **error)
{
    static char *const default_paths[] = {STORE_DEFAULT_PATH, NULL};
    sources->stores = g_ptr_array_new_with_free_func(g_free);
    sources->exports = g_ptr_array_new_with_free_func(g_free);
    for (char *const *path = paths ? paths : default_paths; *path; path++) {
        unsigned before = sources->stores->len + sources->exports->len;
        if (!add_path(*path, sources, error))
            return false;
        if (sources->stores->len + sources->exports->len == before)
            return fail(error, "%s holds no store and no .jsonl file. Name a folder that does.",
                        *path);
    }
    return true;
}

void sources_clear(struct sources *sources)
{
    g_clear_pointer(&sources->stores, g_ptr_array_unref);
    g_clear_pointer(&sources->exports, g_ptr_array_unref);
}
