/* The one error convention: a function that can fail returns false, NULL or -1 and sets a GError
 * whose message names the cause and the remedy. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Sets the error and returns false. */
bool fail(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Writes "taskmeter: MESSAGE" to standard error, with control characters made visible. */
void say(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Valid UTF-8 with every control character escaped: safe on a terminal. The caller frees it. */
char *printable(const char *text);
