#include "jvm/perffile.h"

#include "jvm/watch.h"
#include "task/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* The folder is named after the user as the JVM's own passwd file has it, so we go by its owner.
 * One owner has several when containers with different passwd files share a /tmp. */
#define FOLDER_PREFIX "hsperfdata_"
enum { MAX_FOLDERS = 8, MAX_TMP_ENTRIES = 200000 };
/* By when a JVM has made its file, as a rule, and by when even a starved one has filled it. */
enum { START_UP_MS = 100, SLOW_START_UP_MS = 2000 };

struct folder {
    struct perffile *file;
    char *name;
    struct watch *watch;
};

struct perffile {
    struct process_id process;
    char name[16];
    int64_t start_ms;      /* the process's, since 1970 */
    int fd;                /* while the search lasts, it may be a stale file */
    struct perfdata *data; /* NULL until it is known not to be */

    /* The search. */
    int tmp;
    bool listed; /* it has been through all of /tmp */
    bool fresh;  /* the file that is held was written after the process started */
    struct watch *tmp_watch;
    struct folder folders[MAX_FOLDERS];
};

/* The folder that last held a file, by uid. Trying it first spares a listing of /tmp. */
static GHashTable *usual_folders;

static void close_fd(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

/* Not mapped, as the owner could truncate it; nor locked, which would turn the JVM's off. */
static uint8_t bytes[PERFDATA_MAX_BYTES];

/* True once the file that is held has proved to be this JVM's. */
static bool recognize(struct perffile *file)
{
    ssize_t size = file->data || file->fd < 0 ? -1 : pread(file->fd, bytes, sizeof bytes, 0);
    if (size > 0)
        file->data = perfdata_parse(bytes, size);
    if (size > 0 && file->data && perfdata_reading(file->data).begin_ms < file->start_ms)
        g_clear_pointer(&file->data, g_free);
    return file->data != NULL;
}

/* Opens something under /tmp, if it belongs to the JVM's user. */
static int open_owned(const struct perffile *file, const char *path, mode_t type,
                      struct stat *status)
{
    int fd = task_file_open(&file->process, file->tmp, path, type);
    if (fd >= 0 && (fstat(fd, status) != 0 || status->st_uid != file->process.uid))
        close_fd(&fd);
    return fd;
}

static void on_folder_entry(const char *name, void *context)
{
    const struct folder *folder = context;
    struct perffile *file = folder->file;
    if ((name && !g_str_equal(name, file->name)) || recognize(file))
        return;

    g_autofree char *path = g_build_filename(folder->name, file->name, NULL);
    struct stat found, held;
    int fd = open_owned(file, path, S_IFREG, &found);
    /* Of two that are not yet known to be right, the older is the stale one. */
    if (fd >= 0 && (fstat(file->fd, &held) != 0 || found.st_mtime >= held.st_mtime)) {
        close_fd(&file->fd);
        file->fd = fd;
        file->fresh =
            found.st_mtim.tv_sec * 1000 + found.st_mtim.tv_nsec / 1000000 >= file->start_ms;
        g_hash_table_insert(usual_folders, GUINT_TO_POINTER(file->process.uid),
                            g_strdup(folder->name));
    } else {
        close_fd(&fd);
    }
}

static void consider_folder(struct perffile *file, const char *name)
{
    if (!g_str_has_prefix(name, FOLDER_PREFIX))
        return;
    struct folder *folder = file->folders, *end = folder + MAX_FOLDERS;
    while (folder < end && folder->name && !g_str_equal(folder->name, name))
        folder++;
    struct stat status;
    int fd = folder < end ? open_owned(file, name, S_IFDIR, &status) : -1;
    if (fd < 0)
        return;
    folder->file = file;
    if (!folder->name)
        folder->name = g_strdup(name);
    watch_free(folder->watch);
    /* Watch first and look second, so that nothing falls between. */
    folder->watch = watch_new(fd, IN_CREATE, on_folder_entry, folder);
    close(fd);
    on_folder_entry(NULL, folder);
}

static void on_tmp_entry(const char *name, void *context)
{
    struct perffile *file = context;
    if (name) {
        consider_folder(file, name);
        return;
    }
    file->listed = true;
    DIR *listing = fdopendir(dup(file->tmp));
    if (!listing)
        return;
    rewinddir(listing);
    const struct dirent *entry;
    for (int seen = 0; seen < MAX_TMP_ENTRIES && (entry = readdir(listing)); seen++)
        consider_folder(file, entry->d_name);
    closedir(listing);
}

static int open_tmp(const struct process_id *process)
{
    int root = task_root_open(process);
    /* A JVM that was killed before we came has no root, but has left its file. */
    if (root < 0 && process->pid == process->own_pid)
        root = open("/", O_PATH | O_CLOEXEC);
    int tmp = root < 0 ? -1 : task_file_open(process, root, "tmp", S_IFDIR);
    close_fd(&root);
    return tmp;
}

static int64_t milliseconds_since_1970(int64_t boot_ns)
{
    /* In this order, a delay between the two readings errs towards an earlier time. */
    int64_t now_us = g_get_real_time();
    struct timespec up;
    clock_gettime(CLOCK_BOOTTIME, &up);
    return (now_us - (up.tv_sec * INT64_C(1000000000) + up.tv_nsec - boot_ns) / 1000) / 1000;
}

struct perffile *perffile_new(const struct process_id *process)
{
    struct perffile *file = g_new0(struct perffile, 1);
    file->process = *process;
    snprintf(file->name, sizeof file->name, "%d", process->own_pid);
    file->start_ms = milliseconds_since_1970(process->start_ns);
    file->fd = -1;
    file->tmp = open_tmp(process);
    if (file->tmp < 0)
        return file;
    file->tmp_watch = watch_new(file->tmp, IN_CREATE, on_tmp_entry, file);
    if (!usual_folders)
        usual_folders = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autofree char *usual =
        g_strdup(g_hash_table_lookup(usual_folders, GUINT_TO_POINTER(process->uid)));
    if (usual)
        consider_folder(file, usual);
    if (!file->folders[0].name)
        on_tmp_entry(NULL, file);
    return file;
}

static void end_search(struct perffile *file)
{
    close_fd(&file->tmp);
    g_clear_pointer(&file->tmp_watch, watch_free);
    for (int i = 0; i < MAX_FOLDERS; i++) {
        g_clear_pointer(&file->folders[i].watch, watch_free);
        g_clear_pointer(&file->folders[i].name, g_free);
    }
}

void perffile_free(struct perffile *file)
{
    if (!file)
        return;
    end_search(file);
    close_fd(&file->fd);
    g_free(file->data);
    g_free(file);
}

static bool search(struct perffile *file)
{
    /* A notice may still be waiting its turn, or inotify may have had no room for a watch. */
    for (int i = 0; i < MAX_FOLDERS && file->folders[i].name; i++)
        on_folder_entry(NULL, &file->folders[i]);
    int64_t age_ms = g_get_real_time() / 1000 - file->start_ms;
    bool overdue = age_ms > (file->fresh ? SLOW_START_UP_MS : START_UP_MS);
    if (overdue && !file->listed && !recognize(file))
        on_tmp_entry(NULL, file);
    if (!recognize(file))
        return false;
    end_search(file);
    return true;
}

bool perffile_read(struct perffile *file, struct jvm_reading *reading)
{
    if ((file->tmp >= 0 && !search(file)) || !file->data)
        return false;
    struct perfdata_span span = perfdata_span(file->data);
    if (pread(file->fd, bytes, span.size, span.offset) != (ssize_t)span.size ||
        !perfdata_update(file->data, bytes))
        return false;
    *reading = perfdata_reading(file->data);
    return true;
}
