/* A thread's table of the constant formats that it has sent to the recorder. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "tickscope.h"

#define SITE_SLOT_BITS 11
#define SITE_SLOTS (1 << SITE_SLOT_BITS)
#define SITE_LIMIT (SITE_SLOTS * 5 / 8)
#define ENCODING_MASK 3U

typedef enum SitePlan {
    SITE_EMPTY,
    SITE_NUMBERS,       /* no argument has a string's type */
    SITE_WHOLE_STRINGS, /* each string goes to a %s without a precision */
    SITE_PARSED_STRINGS /* only the format can tell how much of them to read */
} SitePlan;

typedef struct Site {
    const void *format;
    uint64_t types;
    uint64_t key;
    uint16_t number;
    uint8_t argument_count;
    uint8_t plan;
} Site;

/* Entries are only added, or all removed; either moves the thread's cursor. So an event whose
 * reservation succeeds has seen a true entry, even if a signal handler interrupted it. */
typedef struct Sites {
    uint32_t count;
    uint32_t overflow_count; /* lookups that found the table full */
    _Alignas(64) Site slots[SITE_SLOTS];
} Sites;

/* What the runtime keeps in TickscopeModule.reserved. A library that is loaded where another was
 * gets a new serial number, and so cannot be mistaken for it. */
enum {
    MODULE_SERIAL,       /* shifted to its place in a key; 0 until the module is first seen */
    MODULE_CONSTANT_SIZE /* of the read-only memory that starts at its image */
};

static inline uint64_t site_key(const TickscopeModule *module, uint32_t flags, uint32_t color)
{
    return __atomic_load_n(&module->reserved[MODULE_SERIAL], __ATOMIC_RELAXED) |
           (uint64_t)(flags & ENCODING_MASK) << 32 | color;
}

static inline Site *sites_first_slot(Sites *sites, const void *format, uint64_t key)
{
    return &sites->slots[((uintptr_t)format ^ key) * 0x9e3779b97f4a7c15 >> (64 - SITE_SLOT_BITS)];
}

static inline bool site_matches(const Site *site, const void *format, uint64_t types, uint64_t key)
{
    return site->format == format && site->key == key && site->types == types;
}

/* Returns the site's entry, or the empty slot where it belongs. */
Site *sites_find(Sites *sites, const void *format, uint64_t types, uint64_t key);

void sites_clear(Sites *sites);

/* Whether `text` cannot change while the module is loaded. Gives the module its serial number. */
bool module_holds_constant(TickscopeModule *module, const void *text);

/* Never unloaded, so its constants are safe whichever library passes them on. */
extern __attribute__((visibility("hidden"))) TickscopeModule executable_module;

static inline bool module_contains(const TickscopeModule *module, const void *text)
{
    return (uintptr_t)text - (uintptr_t)module->image <
           __atomic_load_n(&module->reserved[MODULE_CONSTANT_SIZE], __ATOMIC_RELAXED);
}

/* Whether module_holds_constant is known to be false. */
static inline bool module_lacks_constant(const TickscopeModule *module, const void *text)
{
    return __atomic_load_n(&module->reserved[MODULE_SERIAL], __ATOMIC_ACQUIRE) &&
           !module_contains(module, text) && !module_contains(&executable_module, text);
}
