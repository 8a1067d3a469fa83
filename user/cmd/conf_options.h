/* --conf and -D, for each command that gives advice. */
#pragma once

#include "hadoop/conf.h"

struct conf_options {
    char **files, **definitions;
};

/* Two entries of a GOptionEntry array. */
#define CONF_OPTIONS(options)                                                  \
    {"conf",                                                                   \
     0,                                                                        \
     0,                                                                        \
     G_OPTION_ARG_FILENAME_ARRAY,                                              \
     &(options).files,                                                         \
     "A job.xml, a site file, or a folder of site files; later ones win",      \
     "FILE"},                                                                  \
    {                                                                          \
        "define", 'D', 0, G_OPTION_ARG_FILENAME_ARRAY, &(options).definitions, \
            "A Hadoop setting, which wins over the files", "KEY=VALUE"         \
    }

/* Hadoop's tools take -DKEY=VALUE as one word, and GLib takes only two. Call this before
 * options_parse(), and keep the array, which the new *argv points into. */
GPtrArray *conf_options_separate(int *argc, char ***argv);

struct conf *conf_options_load(const struct conf_options *options, GError **error);
