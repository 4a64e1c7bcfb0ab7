/* The options with which several commands narrow a capture. */
#pragma once

#include <glib.h>

typedef struct RangeOptions {
    char *from;
    char *to;
    char **processes;
    char **threads;
} RangeOptions;

/* Entries of a GOptionEntry array. */
#define RANGE_ENTRIES(range)                                                                       \
    {                                                                                              \
        "from",                                                                                    \
        0,                                                                                         \
        0,                                                                                         \
        G_OPTION_ARG_STRING,                                                                       \
        &(range).from,                                                                             \
        "Start this long after the capture's start",                                               \
        "TIME"},                                                                                   \
    {                                                                                              \
        "to", 0, 0, G_OPTION_ARG_STRING, &(range).to, "End this long after the capture's start",   \
            "TIME"                                                                                 \
    }

#define TASK_ENTRIES(range)                                                                        \
    {"process",                                                                                    \
     0,                                                                                            \
     0,                                                                                            \
     G_OPTION_ARG_FILENAME_ARRAY,                                                                  \
     &(range).processes,                                                                           \
     "Add processes to the title: a name, glob, pid or \"all\"",                                   \
     "LIST"},                                                                                      \
    {                                                                                              \
        "thread", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &(range).threads,                             \
            "Only these threads: a name, glob or tid", "LIST"                                      \
    }

#define FORMAT_ENTRY(name)                                                                         \
    {                                                                                              \
        "format", 0, 0, G_OPTION_ARG_STRING, &(name), "text (default), csv or json", "FORMAT"      \
    }

/* A new map of them, as a filter takes it. */
GHashTable *range_options_map(const RangeOptions *range);

void range_options_clear(RangeOptions *range);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RangeOptions, range_options_clear)
