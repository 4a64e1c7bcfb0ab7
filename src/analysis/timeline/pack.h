/* Writes strips as rows of a table, in the compact form that web/src/timeline/strip.ts reads.
 *
 * "styles" has one line for each different look: a colour, a comma and a name.
 * "boxes" has ten integers for each box, each followed by a comma, with 0 written as nothing:
 *
 *   1  its start, less that of the box before it (or of the capture)
 *   2  its duration
 *   3  how many rows it stands for, less one
 *   4  the percentage of it that those rows leave empty
 *   5  1 if it is rare
 *   6  its line in "styles"
 *   7  its subject's id
 *   8  its subject's thread
 *   9  its subject's start, less its own
 *   10 its duration, less its subject's
 */
#pragma once

#include "analysis/timeline/track.h"

Table *pack_table_new(void);

/* Adds a row for each strip of the track. */
void pack_track(Table *table, const Track *track);
