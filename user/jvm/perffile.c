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

struct folder {
    struct perffile *file;
    char *name;
    struct watch *watch;
};

struct perffile {
    struct process_id process;
    char name[16];
    int64_t start_ms; /* the process's, since 1970 */
    int fd;           /* while the search lasts, it may be a stale file */

    /* The search. */
    int tmp;
    struct watch *tmp_watch;
    struct folder folders[MAX_FOLDERS];
};

static void close_fd(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

static bool read_fd(const struct perffile *file, int fd, struct jvm_reading *reading)
{
    /* Not mapped, as the owner could truncate it; nor locked, which would turn the JVM's off. */
    static uint8_t bytes[PERFDATA_MAX_BYTES];
    ssize_t size = fd < 0 ? -1 : pread(fd, bytes, sizeof bytes, 0);
    return size > 0 && perfdata_parse(bytes, size, reading) && reading->begin_ms >= file->start_ms;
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
    struct jvm_reading reading;
    if ((name && !g_str_equal(name, file->name)) || read_fd(file, file->fd, &reading))
        return;

    g_autofree char *path = g_build_filename(folder->name, file->name, NULL);
    struct stat found, held;
    int fd = open_owned(file, path, S_IFREG, &found);
    /* Of two that are not yet known to be right, the older is the stale one. */
    if (fd >= 0 && (fstat(file->fd, &held) != 0 || found.st_mtime >= held.st_mtime)) {
        close_fd(&file->fd);
        file->fd = fd;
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
    if (file->tmp >= 0) {
        file->tmp_watch = watch_new(file->tmp, IN_CREATE, on_tmp_entry, file);
        on_tmp_entry(NULL, file);
    }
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
    g_free(file);
}

bool perffile_read(struct perffile *file, struct jvm_reading *reading)
{
    /* A notice may still be waiting its turn, or inotify may have had no room for a watch. */
    for (int i = 0; i < MAX_FOLDERS && file->folders[i].name; i++)
        on_folder_entry(NULL, &file->folders[i]);
    if (!read_fd(file, file->fd, reading))
        return false;
    end_search(file);
    return true;
}
