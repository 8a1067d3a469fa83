/* A record, with the figures that follow from it. */
#pragma once

#include "record.h"

struct task_row {
    struct record record; /* borrows its text */
    int64_t grant_mb, grant_estimated, over_grant;
    double reserved_gb_hours, wasted_gb_hours;
    const char *notes;
};

/* The record's fields, and then the others. */
GArray *task_row_fields(void);

/* Adds the names of the record's fields that the figures follow from. */
void task_row_add_reads(GStrvBuilder *names);

/* The notes are built in `room`. */
struct task_row task_row_of(const struct record *record, GString *room);
