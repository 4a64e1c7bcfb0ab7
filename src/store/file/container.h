/* The file around the chunks: its signature, the order of chunks, the index and the footer. */
#pragma once

#include "store/file/chunk.h"
#include "store/write/writer.h"

typedef struct ContainerObserver {
    WriterObserver *call;
    void *context;
} ContainerObserver;

typedef struct Container {
    int fd;
    int64_t size_bytes;
    GArray *entries; /* of ChunkEntry, in the file's order, without the index's own */
    GArray *observers;
    ChunkCodec *codec;
    int write_errno;      /* of the first write that failed */
    bool skipped_bytes;   /* walking the file passed over something that is no chunk */
    int64_t walked_bytes; /* where the last whole chunk that a walk found ends */
} Container;

/* Starts a new file in `fd`. With -1, it only counts the bytes. */
void container_create(Container *container, int fd);

/* Opens a file with the flags of open(2), and lists its chunks. The caller closes `fd`. */
bool container_open(Container *container, const char *path, int flags, GError **error);

/* For a file without an index: adds the entries of the chunks that have been appended since. */
void container_walk_on(Container *container);

/* Whether a Writer has the file open. */
bool container_is_being_written(int fd);

void container_clear(Container *container);

/* Completes `entry`, and appends the chunk. Returns the bytes that were written. */
GBytes *container_append(Container *container, ChunkEntry *entry, const RowBuffer *rows);

/* For a chunk of rows, finished or not, that has been appended. */
void container_call_observers(const Container *container, const ChunkEntry *entry,
                              const RowBuffer *rows, GBytes *bytes);

/* For a chunk that is coded already. It gets no entry. */
void container_append_bytes(Container *container, const void *bytes, size_t size_bytes);

void container_append_index(Container *container);

/* NULL if the chunk is damaged. */
Chunk *container_read(Container *container, const ChunkEntry *entry);
