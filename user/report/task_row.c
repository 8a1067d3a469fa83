#include "report/task_row.h"

#include "hadoop/end_reason.h"
#include "report/waste.h"

GArray *task_row_fields(void)
{
    static const struct field derived[] = {
        FIELD(struct task_row, grant_mb, MEGABYTES, "GRANT"),
        FIELD(struct task_row, grant_estimated, FLAG, "ESTIMATED"),
        FIELD(struct task_row, over_grant, FLAG, "OVER GRANT"),
        FIELD(struct task_row, reserved_gb_hours, REAL, "RESERVED GB-H"),
        FIELD(struct task_row, wasted_gb_hours, REAL, "WASTED GB-H"),
        FIELD(struct task_row, notes, TEXT, "NOTES"),
    };
    GArray *fields = g_array_new(FALSE, FALSE, sizeof(struct field));
    g_array_append_vals(fields, record_fields, record_field_count);
    return g_array_append_vals(fields, derived, G_N_ELEMENTS(derived));
}

void task_row_add_reads(GStrvBuilder *names)
{
    g_strv_builder_add_many(names, WASTE_FIELDS, "end_reason", "partial", "lost_events", NULL);
}

static void note(GString *notes, bool applies, const char *text)
{
    if (applies)
        g_string_append(g_string_append(notes, notes->len ? ", " : ""), text);
}

struct task_row task_row_of(const struct record *record, GString *room)
{
    struct grant grant = record_grant(record);
    int64_t over_grant = record_over_grant(record);
    g_string_truncate(room, 0);
    note(room, record->end_reason && !g_str_equal(record->end_reason, END_FINISHED),
         record->end_reason);
    note(room, over_grant == 1, "over grant");
    note(room, grant.estimated, "grant estimated");
    note(room, record->partial == 1, "partial");
    note(room, record->lost_events > 0, "events lost");
    return (struct task_row){
        .record = *record,
        .grant_mb = grant.mb,
        .grant_estimated = known(grant.mb) ? grant.estimated : UNKNOWN,
        .over_grant = over_grant,
        .reserved_gb_hours = record_reserved_gb_hours(record),
        .wasted_gb_hours = record_wasted_gb_hours(record),
        .notes = room->len ? room->str : NULL,
    };
}
