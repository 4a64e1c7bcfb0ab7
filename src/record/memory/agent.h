/* Puts libtickscope-memory.so and its detours into the title. It runs on the injector's thread, and
 * tells the source what it has done through a queue. */
#pragma once

#include "instrument/patch/injector.h"
#include "os/message_queue.h"
#include "protocol/allocations.h"

typedef enum LibraryRole {
    LIBRARY_OF_TITLE,
    LIBRARY_OF_SYSTEM, /* libc or the loader, which allocate for their callers */
    LIBRARY_OF_TICKSCOPE
} LibraryRole;

typedef struct MemoryLibrary {
    AddressRange code;
    uint64_t bias;
    const Binary *binary;
    uint32_t generation; /* the first in which it was there */
    LibraryRole role;
    AddressRange own_work; /* in the Vulkan layer: the code that uses the driver for itself */
} MemoryLibrary;

/* One of the last three is set. */
typedef struct MemoryMessage {
    int64_t time_ns;
    pid_t pid;
    MemoryShared *shared; /* of a new program; the reader unmaps it */
    MemoryLibrary library;
    char *warning; /* the reader frees it */
} MemoryMessage;

typedef struct MemoryAgent {
    Agent agent;
    MessageQueue *messages;
    uint32_t clock; /* a TitleClockKind */
    MemoryShared *shared;
    uint32_t generation;
    uint64_t entry_address;
    uint64_t sandbox_entry_address;
} MemoryAgent;

void memory_agent_init(MemoryAgent *agent, uint32_t clock);
