/* Writes a capture: takes rows, and appends chunks, their summaries and at last the index.
 * For one thread at a time. The first failed write sticks, and later rows are dropped. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "store/streams/rows.h"

typedef struct Writer Writer;

/* Starts a capture in the empty file `fd`, which stays the caller's. With -1 the chunks go to the
 * chunk observers alone, and get no summaries. */
Writer *writer_new(int fd);

/* Rows that have just been made into a chunk. Dictionaries come before their uses. */
typedef struct WrittenChunk {
    StreamKind kind;
    bool is_unfinished;
    bool is_shared; /* by several lanes, and by spans that outlasted their lane's own chunk */
    int64_t epoch;
    const void *rows;
    size_t row_count;
    GBytes *bytes;
} WrittenChunk;

/* Each row passes every chunk observer once, at the latest at the next checkpoint. A chunk observer
 * adds no rows. */
typedef void WriterObserver(const WrittenChunk *chunk, void *context);
void writer_observe(Writer *writer, WriterObserver *observer, void *context);

/* Opens a capture to add dictionary rows to it, unless another writer has it open. Fresh ids follow
 * those that it has. */
Writer *writer_extend(const char *path, GError **error);

void writer_free(Writer *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Writer, writer_free)

/* Returns a fresh id for a row of a dictionary. */
int64_t writer_new_id(Writer *writer, StreamKind kind);

/* Copies `row`, which has the type that rows.h gives for `kind`, with its text and blobs.
 * Rows may come in any order. Events go through store/write/event_lane.h instead. */
void writer_add(Writer *writer, StreamKind kind, const void *row);

/* Adds a lane of a kind that has no dictionary of its own, and returns its lane id. */
int64_t writer_add_lane(Writer *writer, const char *kind, const char *name, int64_t process_id,
                        int64_t thread_id);

/* Notes, once, a span that has begun. If the file is never closed and the whole row never comes,
 * readers show this one, truncated, up to where the data is whole. */
void writer_add_unfinished(Writer *writer, StreamKind kind, const void *row);

/* Starts a round in which every open span is to be noted again, since earlier notes are gone. */
void writer_renew_notes(Writer *writer);
uint32_t writer_note_round(const Writer *writer); /* from 1 */

void writer_add_metadata(Writer *writer, const char *key, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Starts the next epoch. Whoever interns stacks or sites calls this when its table is full, and
 * empties its table whenever the number has changed. Ids of earlier epochs stay valid. */
void writer_next_epoch(Writer *writer);
uint32_t writer_epoch(const Writer *writer);

/* Lets a second thread write full chunks. On a full machine, that takes time from others. */
void writer_share_work(Writer *writer, bool shares);

/* For when data is about to be lost. Full chunks are then compressed less and get no totals, which
 * saves a fifth of the work; readers add those rows up themselves. */
void writer_hurry(Writer *writer, bool hurries);

/* Writes all rows so far, so that they survive the recorder's death. */
bool writer_checkpoint(Writer *writer, GError **error);

/* A checkpoint that holds all rows up to `end_ns`. It writes the metadata "end" before the rows and
 * again after them, so the data of a file that is cut anywhere is whole up to the last but one. */
bool writer_checkpoint_until(Writer *writer, int64_t end_ns, GError **error);

/* Before the process is copied: waits until no chunk is half written. */
void writer_settle(Writer *writer);

/* In such a copy, once the original is dead: takes out of the file what the original wrote later.
 */
bool writer_take_over(Writer *writer);

/* Writes all that is left, and the index. */
bool writer_close(Writer *writer, GError **error);

int64_t writer_size_bytes(const Writer *writer);
int64_t writer_row_count(const Writer *writer, StreamKind kind);
