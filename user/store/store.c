/* Writes a store. */
#include "store/writer.h"

#include "error.h"
#include "output/timestamp.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

/* What root makes is opened to the group, if there is one. */
static void share_with_group(int descriptor, mode_t mode)
{
    const struct group *group = geteuid() == 0 ? getgrnam(STORE_GROUP) : NULL;
    if (group && fchown(descriptor, -1, group->gr_gid) == 0)
        fchmod(descriptor, mode);
}

bool private_folder_make(const char *path)
{
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return true;
    g_autofree char *parent = g_path_get_dirname(path);
    if (!g_str_equal(parent, path) && !private_folder_make(parent))
        return false;
    if (mkdir(path, 0700) != 0)
        return errno == EEXIST;
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder < 0)
        return false;
    share_with_group(folder, 0750);
    return close(folder) == 0;
}

int private_file_make(const char *path)
{
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file >= 0)
        share_with_group(file, 0640);
    return file;
}

/* SQLite gives the -wal and -shm files the owner and mode of this one. */
static bool create_if_missing(const char *path, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    int file = private_folder_make(folder) ? private_file_make(path) : -1;
    if (file >= 0)
        close(file);
    else if (errno != EEXIST)
        return fail(error, "cannot create the store %s: %s. Name a place that you can write to.",
                    path, g_strerror(errno));
    return true;
}

/* With a write-ahead log no reader can hold the agent up. The log's files stay after a close,
 * since a reader that cannot write to the folder cannot make them. A checkpoint at each commit
 * makes that commit durable, and keeps a copy of the main file alone complete. */
static bool configure(sqlite3 *db, GError **error)
{
    sqlite3_busy_timeout(db, STORE_PATIENCE_MS);
    sqlite3_file_control(db, "main", SQLITE_FCNTL_PERSIST_WAL, &(int){true});
    return sql_run(db, error,
                   "PRAGMA cache_size = -256; PRAGMA secure_delete = OFF;"
                   "PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 1;"
                   "PRAGMA journal_size_limit = 1048576");
}

struct store *store_open(const char *path, GError **error)
{
    g_autofree char *name = sql_path(path);
    if (!create_if_missing(path, error))
        return NULL;
    g_autoptr(Store) store = g_new0(struct store, 1);
    store->fields = stored_fields(NULL);
    store->db = sql_open(name, SQLITE_OPEN_READWRITE, error);
    if (!store->db || !configure(store->db, error) || !schema_prepare(store->db, error) ||
        !sql_integer(store->db, &store->dropped_unexported, error,
                     "SELECT dropped_unexported FROM state"))
        return NULL;
    g_autofree char *columns = sql_list("@", FIELDS_OF(store->fields));
    g_autofree char *values = sql_list("?", FIELDS_OF(store->fields));
    store->insert =
        sql_prepare(store->db, error, "REPLACE INTO records (%s) VALUES (%s)", columns, values);
    return store->insert ? g_steal_pointer(&store) : NULL;
}

void store_close(struct store *store)
{
    if (!store)
        return;
    sqlite3_finalize(store->insert);
    sqlite3_close(store->db);
    g_array_unref(store->fields);
    g_free(store);
}

static bool insert_all(struct store *store, struct record *const *records, size_t count,
                       GError **error)
{
    int64_t last;
    if (!sql_integer(store->db, &last, error, "SELECT last_stored FROM state"))
        return false;
    /* Export relies on this rising, even when the clock is set back. */
    last = MAX(last, timestamp_now());
    for (size_t i = 0; i < count; i++) {
        struct stored_record stored = {*records[i], ++last};
        sql_bind_row(store->insert, FIELDS_OF(store->fields), &stored);
        if (!sql_step(store->insert, error))
            return false;
    }
    return sql_run(store->db, error, "UPDATE state SET last_stored = %" PRId64, last);
}

bool store_put(struct store *store, struct record *const *records, size_t count, int wait_ms,
               GError **error)
{
    sqlite3_busy_timeout(store->db, wait_ms);
    return sql_run(store->db, error, "BEGIN IMMEDIATE") &&
           sql_finish(store->db, insert_all(store, records, count, error), error);
}
