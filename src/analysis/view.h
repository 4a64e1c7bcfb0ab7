/* A view answers one question about a capture with a table. `report` and the server render the
 * same views. Each file views/NAME.c defines `const View NAME_view`; what several share lies
 * outside that folder. */
#pragma once

#include "analysis/filter.h"
#include "analysis/table.h"

typedef struct View {
    const char *name; /* the file's, with dashes for underscores */
    const char *summary;
    const Parameter *parameters; /* its own; may be NULL */
    /* Returns the rows in their default order; a tree's in any order that has parents first. */
    Table *(*run)(const Filter *filter, GError **error);
    int text_row_limit; /* what a terminal gets unless --limit is given; 0 for all */
    bool pages_itself;  /* it applies sort, match, offset and limit, as its rows may be countless */
    bool unlisted;      /* it serves the viewer's drawing, so --help leaves it out */
} View;

/* All views by name, then NULL. */
extern const View *const all_views[];

const View *view_find(const char *name, GError **error);

/* Makes the filter, runs the view, and applies sort, match, offset and limit. Fails on a bad
 * option, or once `cancel` is set. `options` and `cancel` may be NULL. */
Table *view_run(const View *view, Capture *capture, GHashTable *options, const atomic_bool *cancel,
                GError **error);
