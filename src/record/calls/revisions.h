/* Keeps the rows of a call tree in the file up to date while the tree grows, so that they survive
 * the recorder's death. Each revision writes only the rows that differ, under their old ids. */
#pragma once

#include "store/write/writer.h"

typedef struct Revisions Revisions;

Revisions *revisions_new(Writer *writer);
void revisions_free(Revisions *revisions);

/* Often for a small tree; for a large and busy one, as often as a fixed rate of rows allows. */
bool revisions_are_due(const Revisions *revisions);

/* Whether the next one comes later than it would for a small tree. */
bool revisions_are_slowed(const Revisions *revisions);

/* Put each row of the tree between these two. A row that is not put again is deleted. */
void revisions_begin(Revisions *revisions, bool is_final);
void revisions_end(Revisions *revisions);

/* `row` is a call node, counter or time. Sets and returns its id, which stays with `key`. */
int64_t revisions_put(Revisions *revisions, StreamKind kind, uint64_t key, void *row);

/* Deletes all rows, for a tree that starts anew. */
void revisions_withdraw(Revisions *revisions);
