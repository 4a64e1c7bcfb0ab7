/* The timeline of a page, as a tree of tiles. A tile has the strips of a stretch of time at one
 * resolution, as the view "timeline" gives them. Its children cover parts of it more finely, and
 * have only the tracks that were too crowded to be given row by row.
 *
 * It adds the tables "lanes", "tile N" for each, and their index "tiles". */
#pragma once

#include "analysis/query/filter.h"
#include "convert/html/page.h"

typedef struct Tiles Tiles;

/* Adds the lanes and the root, which spans the filter's range, within `limit_bytes` of the file. */
Tiles *tiles_start(Page *page, const Filter *filter, int64_t limit_bytes, GError **error);
void tiles_free(Tiles *tiles);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tiles, tiles_free)

/* Refines the stretches of `focus`, an array of Span, until they are whole or the file has
 * `limit_bytes`; and then the rest, up to `rest_limit_bytes`. Adds the index, and to `notes` what
 * it left out. `focus_words` completes "Around". */
void tiles_finish(Tiles *tiles, GArray *focus, const char *focus_words, int64_t limit_bytes,
                  int64_t rest_limit_bytes, Table *notes);

/* The strips of an event's critical path. */
Table *tiles_draw_path(const Filter *filter, int64_t event_id, const Span *event);
