/* The open ranges of a thread. Those of different domains need not nest, so each is a scope. */
#include <string.h>

#include "target/collector/collector.h"

#define RANGE_LIMIT 512

typedef struct Range {
    const void *domain;
    uint64_t scope;
    int depth; /* within the domain */
} Range;

typedef struct Ranges {
    int count;
    int past_limit; /* those are plain events, and are taken to nest whatever their domains */
    Range open[RANGE_LIMIT];
} Ranges;

static __thread Ranges this_thread;

static Range *innermost(Ranges *ranges, const void *domain)
{
    for (int index = ranges->count; index-- > 0;) {
        if (ranges->open[index].domain == domain)
            return &ranges->open[index];
    }
    return NULL;
}

int range_push(const void *domain, uint64_t scope)
{
    Ranges *ranges = &this_thread;
    const Range *outer = innermost(ranges, domain);
    int depth = outer ? outer->depth + 1 : 0;
    if (ranges->count == RANGE_LIMIT)
        return depth + ranges->past_limit++;
    ranges->open[ranges->count++] = (Range){domain, scope, depth};
    return depth;
}

int range_pop(const void *domain)
{
    Ranges *ranges = &this_thread;
    Range *found = innermost(ranges, domain);
    if (ranges->past_limit > 0) {
        tickscope_end();
        return (found ? found->depth + 1 : 0) + --ranges->past_limit;
    }
    if (!found)
        return -1;
    Range range = *found;
    if (range.scope)
        tickscope_scope_end(&range.scope);
    Range *last = &ranges->open[--ranges->count];
    if (found < last)
        memmove(found, found + 1, (last - found) * sizeof *found);
    return range.depth;
}

uint64_t range_scope(const void *domain)
{
    const Range *range = this_thread.past_limit ? NULL : innermost(&this_thread, domain);
    return range ? range->scope : 0;
}
