/* How one task ended, and what to change. */
#pragma once

#include "hadoop/conf.h"
#include "output/output.h"
#include "record.h"

struct explanation {
    struct record record; /* a shallow copy */
    char *ending, *advice;
    int64_t request_mb, heap_mb;
    char *options; /* -D options that apply the request, or NULL */
};

/* `samples` are of the record's recurring job. The record must outlive the explanation. */
bool explanation_make(struct explanation *explanation, const struct record *record,
                      const struct conf *conf, const GArray *samples, GError **error);
void explanation_clear(struct explanation *explanation);

/* Prints it as a page for people. */
void explanation_print(FILE *to, const struct explanation *explanation);

typedef struct explanation Explanation;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Explanation, explanation_clear)
