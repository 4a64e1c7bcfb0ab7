/* Codes, summarises and writes a full buffer of rows on a thread of its own, while the writer fills
 * the next. That is two thirds of what a row costs. */
#pragma once

#include "store/write/series.h"

typedef struct Scribe Scribe;

/* NULL if no thread can be had. */
Scribe *scribe_new(SeriesOutput *output);

/* Waits for the chunk in hand, and tells no tap of it. */
void scribe_free(Scribe *scribe);

/* Takes the series' rows, and leaves it an empty buffer of the same size. The scribe must be idle.
 * The output, and what the series has written, are the scribe's until scribe_wait. */
void scribe_take(Scribe *scribe, Series *series);

/* Makes the scribe idle. Taps hear of its chunk now, on the caller's thread. */
void scribe_wait(Scribe *scribe);

/* The file's size, without the chunk in hand. */
int64_t scribe_written_bytes(const Scribe *scribe);
