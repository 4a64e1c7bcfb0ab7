/* Lets a Windows program write its PIX events straight into its thread's block. */
#pragma once

#include "protocol/pix_events.h"
#include "protocol/title_memory.h"

/* A part of Thread. */
typedef struct PixThread {
    PixThreadInfo info;
    uint64_t *record;   /* the open TITLE_PIX; `scratch` if its event is dropped; or NULL */
    uint64_t end_scope; /* of the end of that record's room */
    uint64_t scratch[TITLE_PIX_ROOM_WORDS];
} PixThread;

/* Makes room for one event, whose time is now. Returns NULL if nothing records. */
__attribute__((visibility("default"))) PixThreadInfo *tickscope_pix_thread_info(void);
