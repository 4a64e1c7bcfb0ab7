/* Chooses the allocations that a view of memory is about. */
#pragma once

#include "analysis/events/event_pattern.h"
#include "store/streams/rows_memory.h"

// clang-format off
#define ALLOCATOR_PARAMETER \
    {"allocator", PARAMETER_TEXT, "heap, virtual, \"custom 7\" or a glob", "heap"}
#define SHORT_LIFE_PARAMETER \
    {"shorter-than", PARAMETER_DURATION, "What counts as short-lived", "1ms"}
#define ALLOCATION_KIND_PARAMETERS(usual) \
    ALLOCATOR_PARAMETER, \
    {"which", PARAMETER_CHOICE, "Of the range", usual, "all|not-freed|peak|short-lived|live"}, \
    SHORT_LIFE_PARAMETER
#define ALLOCATION_PARAMETERS(usual) ALLOCATION_KIND_PARAMETERS(usual), EVENT_SCOPE_PARAMETERS
// clang-format on

/* In the order of the choices of "which". */
typedef enum Which {
    WHICH_ALL,         /* allocated in the range */
    WHICH_NOT_FREED,   /* of those, the ones that are still there at its end */
    WHICH_PEAK,        /* there when their allocator had most in use */
    WHICH_SHORT_LIVED, /* allocated in the range, and soon freed */
    WHICH_LIVE         /* there at its end, however old */
} Which;

bool allocation_is(const Filter *filter, const AllocationRow *row, Which which, int64_t short_ns);

typedef struct AllocationChoice {
    const Filter *filter;
    Selection selection; /* it holds all that are chosen, in no particular order */
    Which which;
    int64_t short_ns;
    GArray *peaks_ns; /* by allocator id; 0 for one that is not chosen */
    EventScope *scope;
} AllocationChoice;

/* From the parameters above. Clear it even if this fails. */
bool allocation_choice_init(AllocationChoice *choice, const Filter *filter, GError **error);
/* The same without the events' scope, and with `which` in place of the parameter. */
bool allocation_choose(AllocationChoice *choice, const Filter *filter, Which which, GError **error);
void allocation_choice_clear(AllocationChoice *choice);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(AllocationChoice, allocation_choice_clear)

/* A Listing's `keeps`, whose context is the choice. */
bool allocation_is_chosen(const void *row, const void *choice);

/* The next chosen row of a scan of the selection; NULL at the end, or once cancelled. */
const AllocationRow *allocation_next(const AllocationChoice *choice, Scan *scan);

/* The ids of the allocators that the parameter names, as an id set; NULL if it names none. */
GArray *allocators_chosen(const Filter *filter, GError **error);

/* Adds the notes that every view of memory has. NULL stays NULL. */
Table *memory_explain(const Filter *filter, Table *table);

/* "0x7f12a0001000". It replaces the contents of `text`. */
Cell cell_address(GString *text, uint64_t address);

/* "load_level (level.c:41)": the innermost line of a stack that is not in the C or C++ library; for
 * a custom allocator's block, with that line's caller. It lasts as long as the filter. */
const char *allocation_site(const Filter *filter, int64_t stack_id);

/* The id of the counter that the metadata names under this key; or 0. */
int64_t memory_gauge_id(const Filter *filter, const char *key);

/* Gives the graphs of memory their lanes on the timeline, under the title. */
void memory_add_lanes(Table *lanes, const Filter *filter);
