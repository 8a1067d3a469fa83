#include "probe/pins.h"

#include "error.h"
#include "probe/loaded.h"

#include <fcntl.h>
#include <ftw.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <sys/vfs.h>
#include <unistd.h>

#define BPF_FILESYSTEM "/sys/fs/bpf"
#define PIN_ROOT BPF_FILESYSTEM "/taskmeter"
#define LAYOUT_PREFIX "layout-"
#define THIS_LAYOUT LAYOUT_PREFIX G_STRINGIFY(LAYOUT_VERSION)

static bool mount_bpf_filesystem(GError **error)
{
    /* Two agents that both mounted it would hide each other's pins. */
    int turn = open("/sys/fs", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    flock(turn, LOCK_EX);
    struct statfs status;
    bool mounted =
        (statfs(BPF_FILESYSTEM, &status) == 0 && status.f_type == BPF_FS_MAGIC) ||
        mount("bpf", BPF_FILESYSTEM, "bpf", MS_NOSUID | MS_NODEV | MS_NOEXEC, "mode=700") == 0;
    if (!mounted)
        fail(error, "cannot mount %s: %s. Mount it with: mount -t bpf bpf %s", BPF_FILESYSTEM,
             g_strerror(errno), BPF_FILESYSTEM);
    close(turn);
    return mounted;
}

/* The same for each way to name one file, and after the file is deleted. */
static char *resolve(const char *path)
{
    char *whole = realpath(path, NULL);
    if (whole)
        return whole;
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    g_autofree char *parent = g_path_get_dirname(absolute);
    g_autofree char *name = g_path_get_basename(absolute);
    g_autofree char *real_parent = resolve(parent);
    return g_build_filename(real_parent, name, NULL);
}

bool pins_claim(struct pins *pins, const char *store_path, GError **error)
{
    if (!mount_bpf_filesystem(error))
        return false;
    g_autofree char *store = resolve(store_path);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, store, -1);
    g_autofree char *folder = g_strdup_printf(PIN_ROOT "/%.16s", digest);
    int lock = g_mkdir_with_parents(folder, 0700) == 0
                   ? open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC)
                   : -1;
    if (lock < 0)
        return fail(error, "cannot make %s: %s. The agent must be able to write under %s.", folder,
                    g_strerror(errno), BPF_FILESYSTEM);
    if (flock(lock, LOCK_EX | LOCK_NB) != 0) {
        close(lock);
        return fail(error, "another agent is using %s. Stop it, or give this one another --store.",
                    store_path);
    }
    *pins = (struct pins){g_steal_pointer(&folder), lock};
    return true;
}

void pins_release(struct pins *pins)
{
    if (!pins->folder)
        return;
    rmdir(pins->folder);
    close(pins->lock);
    g_clear_pointer(&pins->folder, g_free);
}

/* The name of the complete set of pins in the folder, or NULL. */
static char *pinned_layout(const char *folder)
{
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));)
        if (g_str_has_prefix(name, LAYOUT_PREFIX))
            return g_strdup(name);
    return NULL;
}

bool pins_exist(const struct pins *pins)
{
    g_autofree char *layout = pinned_layout(pins->folder);
    return layout != NULL;
}

static int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *status,
                        G_GNUC_UNUSED int type, struct FTW *place)
{
    return place->level == 0 ? 0 : remove(path);
}

static bool empty_folder(const char *folder, GError **error)
{
    return nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS) == 0 ||
           fail(error, "cannot empty %s: %s. Remove it by hand.", folder, g_strerror(errno));
}

bool pins_remove(const struct pins *pins, GError **error)
{
    /* Renamed first, so that a kill from here on leaves nothing that looks complete. */
    g_autofree char *current = g_build_filename(pins->folder, THIS_LAYOUT, NULL);
    g_autofree char *leaving = g_build_filename(pins->folder, "leaving", NULL);
    rename(current, leaving);
    return empty_folder(pins->folder, error);
}

/* The filesystem allows no dot in a name. */
static char *pin_path(const char *folder, const char *set, const char *kind, const char *name)
{
    g_autofree char *file = g_strdelimit(g_strconcat(kind, "-", name, NULL), ".", '_');
    return g_build_filename(folder, set, file, NULL);
}

/* Constants belong to the programs that were loaded with them. */
static bool is_state(const struct bpf_map *map)
{
    return !(bpf_map__map_flags(map) & BPF_F_RDONLY_PROG);
}

static bool open_pinned(struct probe *probe, const char *folder)
{
    struct bpf_map *map;
    bpf_object__for_each_map (map, probe->bpf->obj) {
        if (!is_state(map))
            continue;
        g_autofree char *path = pin_path(folder, THIS_LAYOUT, "map", bpf_map__name(map));
        int fd = bpf_obj_get(path);
        if (fd < 0)
            return false;
        bool reused = bpf_map__reuse_fd(map, fd) == 0;
        close(fd);
        if (!reused)
            return false;
    }
    struct bpf_program *program;
    bpf_object__for_each_program (program, probe->bpf->obj) {
        if (!is_hook(program))
            continue;
        g_autofree char *path =
            pin_path(folder, THIS_LAYOUT, "program", bpf_program__name(program));
        int fd = bpf_obj_get(path);
        if (fd < 0)
            return false;
        probe->hooks[probe->hook_count++] = fd;
        bpf_program__set_autoload(program, false);
    }
    return true;
}

bool pins_reuse(struct probe *probe, const char *folder, bool *found, GError **error)
{
    static const char remedy[] =
        "Start and stop the version that pinned them, which stores what they hold; or drop that "
        "with `taskmeter agent --detach`.";
    g_autofree char *layout = pinned_layout(folder);
    *found = layout != NULL;
    if (!layout)
        return empty_folder(folder, error);
    if (!g_str_equal(layout, THIS_LAYOUT))
        return fail(error, "the programs pinned in %s have %s, and this version needs %s. %s",
                    folder, layout, THIS_LAYOUT, remedy);
    return open_pinned(probe, folder) ||
           fail(error, "cannot open the programs pinned in %s: %s. %s", folder, g_strerror(errno),
                remedy);
}

static bool pin(int fd, const char *folder, const char *kind, const char *name)
{
    g_autofree char *path = pin_path(folder, "arriving", kind, name);
    return bpf_obj_pin(fd, path) == 0;
}

bool pins_save(struct probe *probe, const char *folder, GError **error)
{
    g_autofree char *arriving = g_build_filename(folder, "arriving", NULL);
    g_autofree char *current = g_build_filename(folder, THIS_LAYOUT, NULL);
    bool pinned = mkdir(arriving, 0700) == 0;
    struct bpf_map *map;
    bpf_object__for_each_map (map, probe->bpf->obj)
        if (is_state(map))
            pinned = pinned && pin(bpf_map__fd(map), folder, "map", bpf_map__name(map));
    const struct bpf_object_skeleton *skeleton = probe->bpf->skeleton;
    for (int i = 0; i < skeleton->prog_cnt; i++) {
        const struct bpf_prog_skeleton *entry = &skeleton->progs[i];
        if (is_hook(*entry->prog))
            pinned = pinned && pin(bpf_program__fd(*entry->prog), folder, "program", entry->name) &&
                     pin(bpf_link__fd(*entry->link), folder, "link", entry->name);
    }
    if (pinned && rename(arriving, current) == 0)
        return true;
    fail(error, "cannot pin the programs in %s: %s. The agent must be able to write there.", folder,
         g_strerror(errno));
    empty_folder(folder, NULL);
    return false;
}
