#include "report/totals.h"

#include "output/timestamp.h"

#include <math.h>

/* Past this much memory the groups so far go to disk, and are added up again at the end. */
enum { MOST_BYTES_HELD = 32 << 20, BYTES_PER_ENTRY = 48 };

struct totals {
    const struct grouping *grouping;
    GHashTable *groups; /* group -> struct total */
    GHashTable *labels;
    GStringChunk *text;
    size_t bytes_held;
    GString *room;
    struct spool *spilled;
    GError *error;
};

static const struct total nothing = {
    .peak_memory_bytes = UNKNOWN,
    .cpu_hours = NAN,
    .reserved_gb_hours = NAN,
    .wasted_gb_hours = NAN,
};

struct totals *totals_new(const struct grouping *grouping)
{
    struct totals *totals = g_new0(struct totals, 1);
    totals->grouping = grouping;
    totals->groups = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    totals->labels = g_hash_table_new(g_str_hash, g_str_equal);
    totals->text = g_string_chunk_new(1 << 16);
    totals->room = g_string_new(NULL);
    return totals;
}

void totals_free(struct totals *totals)
{
    g_hash_table_unref(totals->groups);
    g_hash_table_unref(totals->labels);
    g_string_chunk_free(totals->text);
    g_string_free(totals->room, TRUE);
    spool_free(totals->spilled);
    g_clear_error(&totals->error);
    g_free(totals);
}

static char *keep_text(struct totals *totals, const char *text)
{
    totals->bytes_held += strlen(text) + 1;
    return g_string_chunk_insert(totals->text, text);
}

/* Where records disagree, the greater text wins, so that the order of reading does not matter. */
static bool outranks(const char *label, const char *kept)
{
    return label && (!kept || strcmp(label, kept) > 0);
}

static void keep_id(struct totals *totals, const struct total *total, const char **kept,
                    const char *id)
{
    if (outranks(id, *kept))
        *kept = g_str_equal(id, total->group) ? total->group : keep_text(totals, id);
}

/* Many groups have the same user, queue or name, and share one copy of it. */
static void keep_label(struct totals *totals, const char **kept, const char *label)
{
    if (!outranks(label, *kept) || (*kept = g_hash_table_lookup(totals->labels, label)))
        return;
    *kept = keep_text(totals, label);
    g_hash_table_add(totals->labels, (char *)*kept);
    totals->bytes_held += BYTES_PER_ENTRY;
}

static void add_known(double *sum, double value)
{
    if (!isnan(value))
        *sum = isnan(*sum) ? value : *sum + value;
}

static void add_part(struct totals *totals, const struct total *part)
{
    struct total *total = g_hash_table_lookup(totals->groups, part->group);
    if (!total) {
        total = g_memdup2(&nothing, sizeof nothing);
        total->group = keep_text(totals, part->group);
        g_hash_table_insert(totals->groups, (char *)total->group, total);
        totals->bytes_held += sizeof *total + BYTES_PER_ENTRY;
    }
    keep_id(totals, total, &total->job_id, part->job_id);
    keep_id(totals, total, &total->application_id, part->application_id);
    keep_label(totals, &total->job_key, part->job_key);
    keep_label(totals, &total->job_name, part->job_name);
    keep_label(totals, &total->user, part->user);
    keep_label(totals, &total->queue, part->queue);
    total->tasks += part->tasks;
    total->peak_memory_bytes = MAX(total->peak_memory_bytes, part->peak_memory_bytes);
    add_known(&total->cpu_hours, part->cpu_hours);
    add_known(&total->reserved_gb_hours, part->reserved_gb_hours);
    add_known(&total->wasted_gb_hours, part->wasted_gb_hours);
    total->over_grant += part->over_grant;
    total->estimated_grants += part->estimated_grants;
    total->unknown_waste += part->unknown_waste;
    total->partial += part->partial;
}

static void move_groups(struct totals *totals, struct spool *spool)
{
    GHashTableIter groups;
    g_hash_table_iter_init(&groups, totals->groups);
    for (struct total *total; g_hash_table_iter_next(&groups, NULL, (void **)&total);) {
        total->job = total->job_id ?: total->application_id ?: total->job_key;
        total->wasted_percent = 100 * total->wasted_gb_hours / total->reserved_gb_hours;
        spool_add(total, spool);
    }
    g_hash_table_remove_all(totals->groups);
    g_hash_table_remove_all(totals->labels);
    g_string_chunk_clear(totals->text);
    totals->bytes_held = 0;
}

static void spill(struct totals *totals)
{
    static const struct field group = FIELD(struct total, group, TEXT, "GROUP");
    if (!totals->spilled) {
        g_autoptr(GArray) fields = total_fields(totals->grouping, false);
        totals->spilled =
            spool_new(FIELDS_OF(fields), &(struct order){.field = &group}, &totals->error);
    }
    if (totals->spilled)
        move_groups(totals, totals->spilled);
}

void totals_add(const struct record *record, void *context)
{
    struct totals *totals = context;
    if (totals->error)
        return;
    struct total part = {
        .tasks = 1,
        .peak_memory_bytes = record->peak_memory_bytes,
        .cpu_hours = known(record->cpu_ns) ? (double)record->cpu_ns / NANOS_PER_HOUR : NAN,
        .reserved_gb_hours = record_reserved_gb_hours(record),
        .wasted_gb_hours = record_wasted_gb_hours(record),
        .over_grant = record_over_grant(record) == 1,
        .estimated_grants = record_grant(record).estimated,
        .partial = record->partial == 1,
    };
    part.unknown_waste = isnan(part.wasted_gb_hours) != 0;
    totals->grouping->label(record, &part, totals->room);
    add_part(totals, &part);
    if (totals->bytes_held > MOST_BYTES_HELD)
        spill(totals);
}

struct reunion {
    struct totals *totals;
    struct spool *ranked;
};

/* The parts come in order of group, so a new group means that the one before is whole. */
static void add_spilled_part(const void *row, void *context)
{
    const struct total *part = row;
    struct reunion *reunion = context;
    if (!g_hash_table_contains(reunion->totals->groups, part->group))
        move_groups(reunion->totals, reunion->ranked);
    add_part(reunion->totals, part);
}

bool totals_visit(struct totals *totals, const GArray *fields, const struct order *order,
                  row_visitor *visit, void *context, GError **error)
{
    if (totals->error) {
        g_propagate_error(error, g_steal_pointer(&totals->error));
        return false;
    }
    g_autoptr(Spool) ranked = spool_new(FIELDS_OF(fields), order, error);
    if (!ranked)
        return false;
    struct total row = nothing;
    if (totals->spilled) {
        spill(totals);
        struct reunion reunion = {totals, ranked};
        if (!spool_visit(totals->spilled, &row, add_spilled_part, &reunion, error))
            return false;
        g_clear_pointer(&totals->spilled, spool_free);
    }
    move_groups(totals, ranked);
    row = nothing;
    return spool_visit(ranked, &row, visit, context, error);
}
