#include "hadoop/place.h"

#include "error.h"
#include "pattern.h"
#include "task/files.h"

#include <fcntl.h>
#include <limits.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

char **place_accounts;

static int open_as_owner(const struct place *place, const char *path, mode_t type)
{
    static int root = -1;
    if (root < 0)
        root = open("/", O_PATH | O_CLOEXEC);
    return task_file_open(&place->owner, root, path, type);
}

static int open_in(const struct place *place, const char *folder, const char *name)
{
    if (!folder)
        return -1;
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return open_as_owner(place, path, S_IFREG);
}

/* Operators often reach a disk through a link, so links are resolved before `own_part`, where the
 * part of the path that YARN made begins, and nowhere after. */
static char *resolve_disk(const char *path, const char *own_part)
{
    g_autofree char *disk = g_strndup(path, own_part - path + 1);
    char real[PATH_MAX];
    return path[0] == '/' && realpath(disk, real) ? g_build_filename(real, own_part, NULL) : NULL;
}

#define FOLDER_NAME "[^/.][^/]{0,254}"
#define IN_USERCACHE(tail) "/usercache/(" FOLDER_NAME ")/" tail "\\z"
#define APPCACHE "appcache/(" FOLDER_NAME ")/"

/* `pattern` is an IN_USERCACHE(), and an APPCACHE in it must be the record's. Returns the path
 * with its disk resolved, or NULL. */
static char *match_usercache(const char *path, const char *pattern, const struct record *record,
                             char **user)
{
    g_autoptr(GMatchInfo) match = NULL;
    int start;
    if (!g_regex_match(pattern_of(pattern, G_REGEX_RAW), path, 0, &match) ||
        !g_match_info_fetch_pos(match, 0, &start, NULL))
        return NULL;
    g_autofree char *application = g_match_info_fetch(match, 2);
    if (application && *application && !g_str_equal(application, record->application_id))
        return NULL;
    *user = g_match_info_fetch(match, 1);
    return resolve_disk(path, path + start);
}

/* Looks the accounts up once: a directory service can be slow. */
static bool is_nodemanager(uid_t uid)
{
    static GHashTable *uids;
    if (!uids) {
        static char *usual[] = {"yarn", "hadoop", NULL};
        uids = g_hash_table_new(NULL, NULL);
        for (char **name = place_accounts ?: usual; *name; name++) {
            const struct passwd *account = getpwnam(*name);
            if (account)
                g_hash_table_add(uids, GUINT_TO_POINTER(account->pw_uid));
            else if (place_accounts)
                say("--nodemanager-user: there is no account '%s'", *name);
        }
    }
    return uid == 0 || g_hash_table_contains(uids, GUINT_TO_POINTER(uid));
}

static bool stat_folder(const struct place *place, const char *path, struct stat *status)
{
    g_auto(Descriptor) fd = open_as_owner(place, path, S_IFDIR);
    return fd >= 0 && fstat(fd, status) == 0;
}

/* Under every executor the NodeManager owns usercache, and gives each folder in it to the uid that
 * runs that user's containers. Both outlive the container. */
static bool nodemanager_made(const struct place *place)
{
    g_autofree char *user_path = g_canonicalize_filename("../../..", place->work_folder);
    g_autofree char *cache_path = g_path_get_dirname(user_path);
    struct stat cache, user;
    if (!stat_folder(place, cache_path, &cache) || !stat_folder(place, user_path, &user) ||
        user.st_uid != place->owner.uid || (cache.st_mode & S_IWOTH))
        return false;
    if (is_nodemanager(cache.st_uid))
        return true;

    static bool said;
    if (!said)
        say("%s belongs to uid %u, so its containers have no user and no grant. If the "
            "NodeManager runs as that account, name it with --nodemanager-user.",
            cache_path, cache.st_uid);
    said = true;
    return false;
}

static char *work_folder_of(const struct launch *launch)
{
    if (launch->script && launch->script[0] == '/')
        return g_path_get_dirname(launch->script);
    g_autofree char *link = g_strdup_printf("/proc/%d/cwd", launch->process.pid);
    return g_file_read_link(link, NULL);
}

static void locate_work(struct place *place, const struct launch *launch,
                        const struct record *record)
{
    g_autofree char *folder = work_folder_of(launch);
    if (!folder || !g_str_has_suffix(folder, record->container_id))
        return;
    g_autofree char *name = g_path_get_basename(folder);
    if (g_str_equal(name, record->container_id))
        place->work_folder = match_usercache(folder, IN_USERCACHE(APPCACHE FOLDER_NAME), record,
                                             &place->claimed_user);
    if (place->work_folder)
        place->user_believed = nodemanager_made(place);
    else
        place->work_folder = g_steal_pointer(&folder);
}

/* The log folder that `text` names after `introduction`, or NULL. */
static char *log_folder_in(const char *text, const char *introduction, const struct record *record)
{
    g_autofree char *own_part =
        g_strdup_printf("/%s/%s", record->application_id, record->container_id);
    const char *start = strstr(text, introduction);
    const char *end = start ? strstr(start, own_part) : NULL;
    if (!end)
        return NULL;
    start += strlen(introduction);
    g_autofree char *path = g_strndup(start, end - start + strlen(own_part));
    return resolve_disk(path, path + (end - start));
}

static void locate_logs(struct place *place, const struct launch *launch,
                        const struct record *record)
{
    for (char **argument = launch->arguments; argument && *argument; argument++) {
        if (!g_str_has_prefix(*argument, "-D"))
            continue;
        place->log_folder = log_folder_in(*argument, "yarn.app.container.log.dir=", record);
        if (place->log_folder)
            return;
    }
    /* Long options can hide that one. The script names the folder in its first lines. */
    char head[1024] = "";
    g_auto(Descriptor) script = open_in(place, place->work_folder, "launch_container.sh");
    if (script >= 0 && read(script, head, sizeof head - 1) > 0)
        place->log_folder = log_folder_in(head, "export PRELAUNCH_OUT=\"", record);
}

void place_locate(struct place *place, const struct launch *launch, const struct record *record)
{
    /* The rights are those of the process that was found in this place. */
    if (!place->work_folder) {
        place->owner = launch->process;
        locate_work(place, launch, record);
    }
    if (!place->log_folder)
        locate_logs(place, launch, record);
}

void place_clear(struct place *place)
{
    g_free(place->work_folder);
    g_free(place->log_folder);
    g_free(place->claimed_user);
    *place = (struct place){0};
}

int place_open_work_folder(const struct place *place)
{
    return place->work_folder ? open_as_owner(place, place->work_folder, S_IFDIR) : -1;
}

int place_open_log(const struct place *place, const char *name)
{
    return open_in(place, place->log_folder, name);
}

int place_open_localized(const struct place *place, const char *name, const char *member,
                         const struct record *record)
{
    if (!place->work_folder)
        return -1;
    char link[PATH_MAX] = "";
    g_autofree char *path = NULL;
    g_auto(Descriptor) folder = place_open_work_folder(place);
    if (folder < 0 || readlinkat(folder, name, link, sizeof link - 1) < 0) {
        path = g_build_filename(place->work_folder, name, NULL);
    } else {
        g_autofree char *user = NULL;
        path = match_usercache(link, IN_USERCACHE("(?:" APPCACHE ")?filecache/[0-9]+/" FOLDER_NAME),
                               record, &user);
        if (g_strcmp0(user, place->claimed_user) != 0)
            return -1;
    }
    return open_in(place, path, member);
}
