/* Judges one of Hadoop's counters against a record. Pure. docs/audit.md gives the rules. */
#pragma once

#include "history/history.h"
#include "record.h"

enum verdict_kind {
    VERDICT_AGREE,
    VERDICT_EXPLAINED,
    VERDICT_DIFFER,
    VERDICT_NOT_INDEPENDENT,
    VERDICT_NOT_REPORTED,
    VERDICT_NOT_MEASURED,
    VERDICT_NO_RECORD,
    VERDICT_KINDS,
};

enum cause {
    CAUSE_START_UP,
    CAUSE_AFTER_LAST_UPDATE,
    CAUSE_BRIEF_CHILDREN,
    CAUSE_CHILD_TAILS,
    CAUSE_SAMPLING,
    CAUSE_CHILD_JVMS,
    CAUSE_LAST_SAMPLE,
    CAUSE_BETWEEN_POLLS,
    CAUSE_COUNTED_TWICE,
    CAUSE_NO_FINAL_REPORT,
    CAUSE_SHARED_JVM,
    CAUSES,
};

enum quantity { QUANTITY_CPU, QUANTITY_PHYSICAL, QUANTITY_VIRTUAL, QUANTITY_HEAP, QUANTITY_GC };

struct audited_counter {
    const char *name, *heading;
    enum quantity quantity;
    bool maximum; /* over Hadoop's samples; an attempt has the map's pair or the reduce's */
};

enum { AUDITED_COUNTERS = 9 };
extern const struct audited_counter audited_counters[AUDITED_COUNTERS];
extern const char *const verdict_names[VERDICT_KINDS];
extern const char *const cause_names[CAUSES];

/* Amounts are in the counter's unit. measured = reported + the causes + unexplained. */
struct verdict {
    const struct audited_counter *counter;
    enum verdict_kind kind;
    bool independent;
    int64_t reported, measured, unexplained; /* each may be UNKNOWN */
    int64_t causes[CAUSES];
};

struct verdicts {
    size_t count;
    struct verdict of[AUDITED_COUNTERS];
};

/* `record` is NULL if there is none. */
void judge_attempt(const struct history_attempt *attempt, const struct record *record,
                   struct verdicts *verdicts);

static inline enum field_type counter_type(const struct audited_counter *counter)
{
    bool time = counter->quantity == QUANTITY_CPU || counter->quantity == QUANTITY_GC;
    return time ? FIELD_MILLIS : FIELD_BYTES;
}
