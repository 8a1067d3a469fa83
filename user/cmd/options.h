#pragma once

#include "output/output.h"

#include <glib.h>

struct usage_text {
    const char *operands; /* such as "JOB_A JOB_B"; NULL if the command takes none */
    const char *summary;
    bool runs_command; /* options end at the first operand */
};

/* Reads the options, and leaves the operands alone in *argc and *argv, which stays NULL-ended.
 * With `format`, adds --format table|json|csv. Use G_OPTION_ARG_FILENAME for all text: it keeps
 * the bytes whatever the locale. */
bool options_parse(int *argc, char ***argv, const struct usage_text *usage,
                   const GOptionEntry *entries, enum format *format, GError **error);

/* Entries for the commands that load the BPF programs. */
#define OPTION_VERBOSE(place)                                                                      \
    {                                                                                              \
        "verbose", 'v', 0, G_OPTION_ARG_NONE, place, "show libbpf's and the verifier's logs", NULL \
    }
#define OPTION_MAX_PROCESSES(place)                           \
    {                                                         \
        "max-processes", 0, 0, G_OPTION_ARG_INT, place,       \
            "room for one tree's live processes (16384)", "N" \
    }
