#include "task/files.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

int task_root_open(const struct process_id *process)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/root", process->pid);
    return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

static int open_within(int folder, const char *path, uint64_t flags)
{
    struct open_how how = {.flags = flags | O_CLOEXEC,
                           .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_SYMLINKS};
    return (int)syscall(SYS_openat2, folder, path, &how, sizeof how);
}

/* Passes `fd` on if it is of that type, and closes it if not. */
static int require_type(int fd, mode_t type, struct stat *status)
{
    if (fd < 0 || (fstat(fd, status) == 0 && (status->st_mode & S_IFMT) == type))
        return fd;
    close(fd);
    errno = EINVAL;
    return -1;
}

static int open_typed(uid_t reader, int folder, const char *path, mode_t type)
{
    if (type == S_IFDIR)
        return open_within(folder, path, O_RDONLY | O_DIRECTORY);
    /* Look first: merely opening a device or a FIFO has effects. */
    struct stat status;
    int handle = require_type(open_within(folder, path, O_PATH), type, &status);
    if (handle < 0)
        return -1;
    close(handle);
    /* Else each read after a write goes through the disk's journal. Only an owner may ask. */
    int unnoticed = status.st_uid == reader ? O_NOATIME : 0;
    return require_type(open_within(folder, path, O_RDONLY | O_NONBLOCK | O_NOCTTY | unnoticed),
                        type, &status);
}

int task_file_open(const struct process_id *owner, int folder, const char *path, mode_t type)
{
    if (owner->uid == geteuid())
        return open_typed(owner->uid, folder, path, type);

    /* The raw call changes this thread's groups alone. */
    gid_t groups[256];
    int group_count = getgroups(G_N_ELEMENTS(groups), groups);
    if (group_count < 0 || syscall(SYS_setgroups, 0, NULL) != 0)
        return -1;
    gid_t own_gid = setfsgid(owner->gid);
    uid_t own_uid = setfsuid(owner->uid);

    /* These calls report no error: ask again to learn whether they took effect. */
    int fd = -1;
    errno = EPERM;
    if ((uid_t)setfsuid(-1) == owner->uid && (gid_t)setfsgid(-1) == owner->gid)
        fd = open_typed(owner->uid, folder, path, type);

    int cause = errno;
    setfsuid(own_uid);
    setfsgid(own_gid);
    syscall(SYS_setgroups, group_count, groups);
    errno = cause;
    return fd;
}
