#include "store/source.h"

#include "error.h"

#include <errno.h>
#include <fts.h>
#include <sys/stat.h>

static bool cannot_read(const char *path, int cause, GError **error)
{
    const char *remedy = "Check the path and the disk";
    if (cause == EACCES)
        remedy = "Run as root, or join the group taskmeter";
    else if (cause == ENOENT)
        remedy = "Name a store or an export with --store, or start `taskmeter agent` to make one";
    return fail(error, "cannot read %s: %s. %s.", path, g_strerror(cause), remedy);
}

/* Hadoop and Spark hide their own files behind a dot or an underscore, and mark an upload that
 * is under way. */
static bool is_hidden(const FTSENT *entry)
{
    return entry->fts_level > 0 &&
           (strchr("._", entry->fts_name[0]) || g_str_has_suffix(entry->fts_name, "._COPYING_"));
}

static bool is_named_as_records(const char *name)
{
    static const char *const endings[] = {".db", ".jsonl", ".json", ".ndjson"};
    static const char *const packings[] = {"", ".gz", ".bz2", ".xz", ".zst"};
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++) {
        const char *ending = g_strrstr(name, endings[i]);
        for (size_t j = 0; ending && j < G_N_ELEMENTS(packings); j++)
            if (g_str_equal(ending + strlen(endings[i]), packings[j]))
                return true;
    }
    return false;
}

/* Reads through SQLite, since a plain close() would drop the locks of any connection that this
 * process has to the file. Returns an errno value, or 0. */
static int read_start(const char *path, char *start, int size)
{
    g_autofree char *name = sql_path(path);
    g_autoptr(sqlite3) db = NULL;
    sqlite3_file *file;
    if (sql_connect(name, SQLITE_OPEN_READONLY, &db) != SQLITE_OK ||
        sqlite3_file_control(db, "main", SQLITE_FCNTL_FILE_POINTER, &file) != SQLITE_OK)
        return sqlite3_system_errno(db) ?: EIO;
    int status = file->pMethods->xRead(file, start, size, 0);
    return status == SQLITE_OK || status == SQLITE_IOERR_SHORT_READ ? 0 : EIO;
}

/* In a folder, what is neither named as records nor starts like them is passed over. */
static bool add_file(const FTSENT *entry, struct sources *sources, GError **error)
{
    static const char magic[] = "SQLite format 3";
    char start[sizeof magic + 1] = "";
    bool named = entry->fts_level == 0 || is_named_as_records(entry->fts_name);
    int cause = read_start(entry->fts_path, start, sizeof magic);
    if (cause)
        return !named || cannot_read(entry->fts_path, cause, error);
    bool is_store = g_str_equal(start, magic);
    if (!is_store && !named && !g_str_has_prefix(start, "{\"id\":"))
        return true;
    sources->files++;
    if (entry->fts_statp->st_size > 0)
        g_ptr_array_add(is_store ? sources->stores : sources->exports, g_strdup(entry->fts_path));
    else
        say("%s is empty. If it should hold records, copy it again.", entry->fts_path);
    return true;
}

static void add_pipe(const FTSENT *entry, struct sources *sources)
{
    sources->files++;
    g_ptr_array_add(sources->exports, g_strdup(entry->fts_path));
}

static bool add_entry(FTS *walk, FTSENT *entry, struct sources *sources, GError **error)
{
    if (is_hidden(entry)) {
        fts_set(walk, entry, FTS_SKIP);
        return true;
    }
    switch (entry->fts_info) {
    case FTS_F:
        return add_file(entry, sources, error);
    case FTS_DEFAULT:
        if (entry->fts_level == 0)
            add_pipe(entry, sources);
        return true;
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
        unsigned before = sources->files;
        if (!add_path(*path, sources, error))
            return false;
        if (sources->files == before)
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
