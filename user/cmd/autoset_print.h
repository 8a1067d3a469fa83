/* The output of `autoset`. */
#pragma once

#include "output/output.h"
#include "sizing/advice.h"
#include "sizing/backtest.h"

/* One kind of task, and the one size that Hadoop can give all of them. */
struct sized_kind {
    struct advisor *advisor;
    struct advice advice;
    const GArray *splits; /* of int64_t, or NULL */
};

void autoset_print_rows(const struct sized_kind *kinds, size_t count, enum format format);

/* The settings go to standard output, and the reasons to standard error. */
bool autoset_print_settings(const struct sized_kind *kinds, size_t count, bool as_xml,
                            GError **error);

void autoset_print_scores(const struct score scores[POLICY_COUNT], enum format format);
