#include "top/source.h"

#include "agent/server_socket.h"
#include "error.h"
#include "libcurl.h"
#include "output/json.h"

#include <inttypes.h>

enum { TIMEOUT_SECONDS = 5, MAX_REPLY_BYTES = 64 << 20 };

struct source {
    CURL *curl;
    const char *address;
    GPtrArray *earlier_tasks;
};

struct source *source_new(const char *address, GError **error)
{
    g_autofree char *host = NULL;
    int port;
    if (!address_split(address, &host, &port, error) || !libcurl_load(error))
        return NULL;
    struct source *source = g_new(struct source, 1);
    *source = (struct source){libcurl.init(), address, g_ptr_array_new()};
    return source;
}

void source_free(struct source *source)
{
    libcurl.cleanup(source->curl);
    g_ptr_array_unref(source->earlier_tasks);
    g_free(source);
}

static size_t receive(char *bytes, size_t size, size_t count, void *context)
{
    GString *reply = g_string_append_len(context, bytes, size * count);
    return reply->len <= MAX_REPLY_BYTES ? size * count : 0;
}

static bool get(struct source *source, const char *path, GString *reply, GError **error)
{
    g_autofree char *url = g_strconcat("http://", source->address, path, NULL);
    libcurl.setopt(source->curl, CURLOPT_URL, url);
    libcurl.setopt(source->curl, CURLOPT_PROXY, "");
    libcurl.setopt(source->curl, CURLOPT_TIMEOUT, (long)TIMEOUT_SECONDS);
    libcurl.setopt(source->curl, CURLOPT_WRITEFUNCTION, receive);
    libcurl.setopt(source->curl, CURLOPT_WRITEDATA, reply);
    CURLcode result = libcurl.perform(source->curl);
    if (result != CURLE_OK)
        return fail(error, "no agent answers at %s: %s. Start `taskmeter agent`, or give --agent.",
                    source->address, libcurl.strerror(result));
    long status;
    libcurl.getinfo(source->curl, CURLINFO_RESPONSE_CODE, &status);
    return status == 200 || fail(error, "%s says: %.200s", source->address, g_strchomp(reply->str));
}

static GPtrArray *get_rows(struct source *source, const char *path,
                           const struct live_layout *layout, GError **error)
{
    g_autoptr(GString) reply = g_string_new(NULL);
    if (!get(source, path, reply, error))
        return NULL;
    g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func(layout->free_row);
    char *rest;
    for (char *line = strtok_r(reply->str, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        json_auto_t *object = json_loads(line, 0, NULL);
        void *row = g_malloc0(layout->row_bytes);
        g_ptr_array_add(rows, row);
        if (!json_is_object(object) ||
            !row_from_json(object, layout->fields, layout->field_count, row, NULL)) {
            fail(error, "the server at %s is not a taskmeter agent. Check --agent.",
                 source->address);
            return NULL;
        }
    }
    return g_steal_pointer(&rows);
}

GPtrArray *source_tasks(struct source *source, GError **error)
{
    GPtrArray *tasks = get_rows(source, "/tasks", &live_tasks, error);
    if (!tasks)
        return NULL;
    g_autoptr(GHashTable) by_pid = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (unsigned i = 0; i < source->earlier_tasks->len; i++) {
        struct live_task *task = source->earlier_tasks->pdata[i];
        g_hash_table_insert(by_pid, &task->root_pid, task);
    }
    for (unsigned i = 0; i < tasks->len; i++) {
        struct live_task *now = tasks->pdata[i];
        const struct live_task *then = g_hash_table_lookup(by_pid, &now->root_pid);
        if (then && then->root_start_ns == now->root_start_ns && then->cpu_ns >= 0 &&
            then->wall_ns >= 0 && now->cpu_ns >= then->cpu_ns && now->wall_ns > then->wall_ns)
            now->cpu_percent =
                live_percent(now->cpu_ns - then->cpu_ns, now->wall_ns - then->wall_ns, 1);
    }
    g_ptr_array_unref(source->earlier_tasks);
    source->earlier_tasks = g_ptr_array_ref(tasks);
    return tasks;
}

GPtrArray *source_processes(struct source *source, int64_t root_pid, GError **error)
{
    g_autofree char *path = g_strdup_printf("/tasks/%" PRId64, root_pid);
    return get_rows(source, path, &live_processes, error);
}
