/* Ratios of two performance counters. */
#pragma once

#include "analysis/calls/profile.h"

#define COMPOSITE_COUNT 6

typedef struct Composite {
    const char *key;
    const char *title;
    ColumnKind kind; /* a real, or a percentage */
    /* The counters above and below the line, each by its usual name and maybe another. */
    const char *above[2];
    const char *below[2];
} Composite;

extern const Composite composites[COMPOSITE_COUNT];

/* The numbers of its counters in the profile. Returns false if one was not recorded. */
bool composite_find_counters(const Composite *composite, const CallProfile *profile, int *above,
                             int *below);
