#include "agent/server_groups.h"

#include <stdbool.h>

enum { MAX_LABEL_CHARACTERS = 128 };

void labels_add(GString *labels, const char *name, const char *value)
{
    if (labels->len)
        g_string_append_c(labels, ',');
    g_string_append(g_string_append(labels, name), "=\"");
    int characters = 0;
    for (const char *at = value ?: ""; *at; at++) {
        bool starts_character = (*at & 0xc0) != 0x80;
        if (starts_character && ++characters > MAX_LABEL_CHARACTERS)
            break;
        if (*at == '"' || *at == '\\')
            g_string_append_c(labels, '\\');
        g_string_append_c(labels, g_ascii_iscntrl(*at) ? '?' : *at);
    }
    g_string_append_c(labels, '"');
}

struct groups groups_new(size_t value_count)
{
    return (struct groups){g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                           value_count, g_string_new(NULL)};
}

void groups_clear(struct groups *groups)
{
    g_hash_table_unref(groups->by_labels);
    g_string_free(groups->labels, TRUE);
}

/* Leaves the pair's labels in groups->labels. */
static struct group *find(struct groups *groups, const char *kind, const char *user)
{
    labels_add(g_string_truncate(groups->labels, 0), "kind", kind);
    labels_add(groups->labels, "user", user);
    return g_hash_table_lookup(groups->by_labels, groups->labels->str);
}

static gboolean is_idle(G_GNUC_UNUSED gpointer labels, gpointer group, gpointer now)
{
    return *(int64_t *)now - ((struct group *)group)->used_at > GROUP_IDLE_SECONDS;
}

static bool make_room(struct groups *groups, int64_t now)
{
    if (g_hash_table_size(groups->by_labels) >= MAX_GROUPS)
        g_hash_table_foreach_remove(groups->by_labels, is_idle, &now);
    return g_hash_table_size(groups->by_labels) < MAX_GROUPS;
}

double *groups_values(struct groups *groups, const char *kind, const char *user, int64_t now)
{
    struct group *group = find(groups, kind, user);
    if (!group && !make_room(groups, now))
        group = find(groups, kind, "(other)");
    if (!group) {
        group = g_malloc0(sizeof *group + groups->value_count * sizeof *group->values);
        g_hash_table_insert(groups->by_labels, g_strdup(groups->labels->str), group);
    }
    group->used_at = now;
    return group->values;
}
