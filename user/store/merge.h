/* Keeps the latest version of each record, in a table on disk. */
#pragma once

#include "store/source.h"

/* `paths` are stores; every export of `sources` is read too. `scan` gets each latest version that
 * its filter selects. */
bool merge_scan(const GPtrArray *paths, const struct sources *sources, const struct scan *scan,
                GError **error);
