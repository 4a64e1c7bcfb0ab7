/* Codes, summarises and writes a full buffer of rows on a thread of its own, while the writer fills
 * the next. That is two thirds of what a row costs. */
#pragma once

#include "store/write/series.h"

typedef struct WriterThread WriterThread;

/* NULL if no thread can be had. */
WriterThread *writer_thread_new(SeriesOutput *output);

/* Waits for the chunk in hand, and tells no chunk observer of it. */
void writer_thread_free(WriterThread *writer_thread);

/* Takes the series' rows, and leaves it an empty buffer of the same size. The writer thread must be
 * idle. The output, and what the series has written, are the writer thread's until
 * writer_thread_wait. */
void writer_thread_take(WriterThread *writer_thread, Series *series);

/* Makes the writer thread idle. Chunk observers hear of its chunk now, on the caller's thread. */
void writer_thread_wait(WriterThread *writer_thread);

/* The file's size, without the chunk in hand. */
int64_t writer_thread_written_bytes(const WriterThread *writer_thread);
