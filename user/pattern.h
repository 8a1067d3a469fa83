/* Regular expressions that are compiled once. */
#pragma once

#include <glib.h>

/* `pattern` must be a constant, always given with the same flags. For the main thread only. */
const GRegex *pattern_of(const char *pattern, GRegexCompileFlags flags);
