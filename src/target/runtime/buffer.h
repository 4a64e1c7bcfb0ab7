/* The address space of a session's memory. All of this is done with the process's lock held.
 *
 * At first only its start is mapped. If that fills up, the whole is mapped at a second address.
 * A thread may still be inside an event when a session ends. So the header and the blocks in use
 * stay writable, as private memory, until every thread has moved on and another session has ended.
 */
#pragma once

#include <stdbool.h>

#include "protocol/title_memory.h"

/* Returns a sealed memfd, or -1 with errno set. Pages are allocated only as they are used. */
int buffer_create(size_t size_bytes, TitleHeader **header);

/* Where the first `block_count` blocks of a buffer are mapped. */
typedef struct BufferMapping {
    TitleHeader *start;
    uint32_t block_count;
} BufferMapping;

/* The largest mapping of the latest buffer; the second tries to map all of it first. */
BufferMapping buffer_mapping(void);
BufferMapping buffer_map_whole(void);

/* Ends the latest buffer. `is_parents` in the child of a fork, which has none of the threads. */
void buffer_retire(bool is_parents);

/* A thread begins to use the latest buffer; or has finished with the one that has this header. */
void buffer_add_thread(void);
void buffer_remove_thread(const TitleHeader *header);
