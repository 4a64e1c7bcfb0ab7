/* The container of a PDB: numbered streams, each a list of blocks. Only what is asked for is read.
 */
#pragma once

#include <glib.h>

#include "cfi/bytes.h"

typedef struct Msf Msf;

/* Returns NULL unless the file is whole and its directory sound. `fd` must outlive the result. */
Msf *msf_new(int fd);
void msf_free(Msf *msf);

/* 0 for a stream that does not exist. */
uint32_t msf_stream_bytes(const Msf *msf, uint32_t stream);

/* Returns false unless the stream has all of those bytes. */
bool msf_read(Msf *msf, uint32_t stream, uint64_t offset, void *into, size_t size_bytes);

/* The same into new memory, with a zero after it; or NULL. */
uint8_t *msf_read_new(Msf *msf, uint32_t stream, uint64_t offset, uint64_t size_bytes);

/* The text at an offset, as valid UTF-8; or NULL. */
char *msf_read_text(Msf *msf, uint32_t stream, uint64_t offset);

/* Takes text and the zero that ends it. Returns NULL if there is no zero. */
const char *bytes_take_text(Bytes *bytes);
