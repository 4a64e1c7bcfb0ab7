/* Who waited for whom: each signal with a wait that it satisfied, in order of time. */
#include "analysis/gpu/gpu.h"
#include "analysis/query/label.h"
#include "analysis/query/listing.h"

static const Column columns[] = {
    {"fence", "Fence", COLUMN_TEXT, COLUMN_SHOWN},
    {"signaller", "Signalled by", COLUMN_TEXT, COLUMN_SHOWN},
    {"waiter", "Waited for by", COLUMN_TEXT, COLUMN_SHOWN},
    {"start", "Signal", COLUMN_TIME, COLUMN_SHOWN},
    {"held", "Held up for", COLUMN_DURATION, COLUMN_SHOWN},
    {"duration", "Signal to resume", COLUMN_DURATION, COLUMN_SHOWN},
    {"kind", "Kind", COLUMN_TEXT, COLUMN_EXTRA},
    {"id", "Id", COLUMN_ID, COLUMN_EXTRA},
    {"process_id", "Process id", COLUMN_ID, COLUMN_LINK},
};

static void add(Table *table, const Filter *filter, const void *row)
{
    const LinkRow *link = row;
    g_autoptr(GString) name = g_string_new(NULL);
    TABLE_ADD(table, cell_text(fence_link_name(link, name)),
              cell_text(label_lane(filter, link->from_lane_id)),
              cell_text(label_lane(filter, link->to_lane_id)),
              cell_time(filter, link->span.start_ns), cell_integer(fence_link_held_ns(link)),
              cell_integer(link->span.duration_ns), cell_text(fence_link_ends(link)),
              cell_integer(link->id), cell_integer(link->span.lane));
}

LISTING_VIEW(fences_view, "fences", "Each wait on a fence or a semaphore, with its signal",
             STREAM_LINKS, columns, add, .keeps = link_is_fence);
