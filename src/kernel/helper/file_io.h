/* Loads and attaches the kernel programs of --file-io, as far as this kernel can run them. */
#pragma once

#include <bpf/libbpf.h>

#include "protocol/helper.h"

typedef void HelperSender(HelperMessage message, int fd);

/* Sends a HELPER_LINK for each program, and a HELPER_UNAVAILABLE for each part that is missing.
 * They share the maps of `timing`, which is loaded. */
void file_io_attach(const struct bpf_object *timing, uint32_t ring_count, uint32_t ring_bytes,
                    HelperSender *send);
