/* How calls of present functions reach the recorder: from a uprobe, or from a hook in the title. */
#pragma once

#include <linux/types.h>

/* A uprobe's cookie, or a detour's argument: a number for the function, above two bits that say
 * which of its arguments names the window (1 or 2; 0 for none). */
#define PRESENT_WINDOW_BITS 2
/* A uprobe is past the function's entry, so its cookie also has the UprobeSite's `argument_place`.
 */
#define PRESENT_PLACE_SHIFT 56

/* The same for all calls of one function for one window. */
static inline __u64 present_key(__u64 cookie, __u64 first_argument, __u64 second_argument)
{
    __u64 window = cookie & 1 ? first_argument : cookie & 2 ? second_argument : 0;
    return (cookie * 0x9e3779b97f4a7c15 + window) | 1ULL << 63;
}

#define PRESENTS_LIBRARY_NAME "libtickscope-presents.so"
#define PRESENTS_ENTRY_SYMBOL "tickscope_presents_entry"
#define PRESENTS_OPEN_SYMBOL "tickscope_presents_open_1" /* returns a memfd, or minus an errno */

#define PRESENT_SLOT_COUNT 4096

typedef struct PresentSlot {
    __u64 number; /* of the call, from 1; 0 while the slot is being written */
    __u64 time_ns;
    __u64 key;
    __u64 tid;
} PresentSlot;

/* The title never waits: it writes over what the recorder has not read. */
typedef struct __attribute__((aligned(4096))) PresentRing {
    __u64 call_count;
    PresentSlot slots[PRESENT_SLOT_COUNT];
} PresentRing;
