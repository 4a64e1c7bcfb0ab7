/* Reads one BPF ring buffer as a feed of the merge. libbpf's own reader cannot look at a record
 * without consuming it, and needs a privilege that the recorder lacks on older kernels. */
#pragma once

#include "protocol/kernel.h"
#include "record/kernel/merge.h"

typedef struct BpfRing BpfRing;
typedef void BpfHandler(void *context, const struct KernelRecord *record, size_t size_bytes);

/* Maps the ring and joins the merge; NULL, with errno, if it cannot. */
BpfRing *bpf_ring_new(Merge *merge, int fd, size_t size_bytes, BpfHandler *handle, void *context);
void bpf_ring_free(BpfRing *ring);
