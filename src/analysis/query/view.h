/* A view answers one question about a capture with a table. `report` and the server render the
 * same views. Each file views/NAME.c defines `const View NAME_view`; what several share lies
 * outside that folder. */
#pragma once

#include "analysis/query/filter.h"
#include "analysis/table/table.h"
#include "store/streams/rows_trace.h"

typedef struct View View;

/* How one view asks for another. */
typedef struct ViewCall {
    const View *view;
    int limit;        /* 0 for all rows */
    const char *sort; /* as --sort; may be NULL */
    const char *flag; /* a flag of that view to set; may be NULL */
} ViewCall;

/* A section of a view that is made of others. */
typedef struct ViewPart {
    const char *title;
    ViewCall call;
    bool is_prose; /* its rows read as sentences, without the columns' titles */
} ViewPart;

/* A table of parameters, with the entry that ends it. */
#define PARAMETERS(...) ((const Parameter[]){__VA_ARGS__, {0}})

struct View {
    const char *name; /* the file's, with dashes for underscores */
    const char *summary;
    const Parameter *parameters; /* its own; may be NULL */
    /* Returns the rows in their default order; a tree's in any order that has parents first. */
    Table *(*run)(const Filter *filter, GError **error);
    int text_row_limit; /* what a terminal gets unless --limit is given; 0 for all */
    bool pages_itself;  /* it applies sort, match, offset and limit, as its rows may be countless */
    bool unlisted;      /* it serves the viewer's drawing, so --help leaves it out */
    const ViewPart *parts; /* what a terminal shows in its place; ends with one without a title */
    const ViewPart *trace_parts; /* the same for an instruction trace, whose times mean little */
};

static inline const ViewPart *view_parts(const View *view, Capture *capture)
{
    return capture_row_count(capture, STREAM_TRACES) > 0 ? view->trace_parts : view->parts;
}

/* All views by name, then NULL. */
extern const View *const all_views[];

const View *view_find(const char *name, GError **error);

/* Makes the filter, runs the view, and applies sort, match, offset and limit. Fails on a bad
 * option, or once `cancel` is set. `options` and `cancel` may be NULL. */
Table *view_run(const View *view, Capture *capture, GHashTable *options, const atomic_bool *cancel,
                GError **error);

/* Runs another view on the range, processes and threads of `filter`. */
Table *view_run_within(const Filter *filter, ViewCall call, GError **error);

/* If `table` is empty, adds a note on why there are no rows of `kind`, and what would bring some.
 */
Table *view_explain_absence(const Filter *filter, StreamKind kind, Table *table);
