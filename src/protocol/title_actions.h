/* The records of kind TITLE_ACTION, from version 2 on: fibers, spans, flows, arguments and logs.
 *
 *     | head | action, and a detail in the upper half | subject | value | name | text |
 *
 * A record stops after the last part that its action uses. The name and the text are strings, as in
 * title_memory.h. A recorder passes over an action that it does not know. */
#pragma once

#include "protocol/title_memory.h"

/* A scope is the place of its begin in its thread's records: the thread's base, plus
 * TITLE_BLOCK_BYTES for each earlier block of the thread, plus the offset in the block. Each
 * thread's base is a higher multiple of this than any earlier one in the process. */
#define TITLE_SCOPE_STEP (UINT64_C(1) << 42)

/* In the number of a TITLE_END, the other bits are how many words before it its scope lies; or 0
 * for a bare end. This bit says that the scope's object was not on the thread's own stack. */
#define TITLE_END_OFF_STACK 2048

typedef enum TitleActionKind {
    ACTION_SCOPE_BASE, /* subject: the thread's base; it is in the thread's first block */
    ACTION_LOG,        /* detail: the level; name: the text */

    /* The subject of these is a scope, or TICKSCOPE_INNERMOST. */
    ACTION_SCOPE_END, /* for a scope that lies too far back; detail: 1 if off the stack */
    ACTION_NAME,      /* name */
    ACTION_COLOR,     /* detail */
    ACTION_ARGUMENT,  /* detail: a type of tickscope.h; name: the key; value, or text */

    /* The subject of these is an id that the title chose. */
    ACTION_FIBER_ENTER, /* name */
    ACTION_FIBER_LEAVE, /* has no subject */
    ACTION_SPAN_BEGIN,  /* detail: the colour; name */
    ACTION_SPAN_END,
    ACTION_FLOW_OUT,
    ACTION_FLOW_IN,

    /* A bare event off the thread's own stack is on a fiber, and only its stack tells which end is
     * its own. So it begins as a scope, and the first of these follows. */
    ACTION_BEGUN_ON_STACK, /* subject: the scope; detail: the stack pointer, in units of the below
                            */
    ACTION_END_ON_STACK    /* detail: the same */
} TitleActionKind;

/* A span whose id has this in its top bits follows ITT's rules: a begin is ignored while it is
 * open, and an end while it is not. No address has these bits. */
#define TITLE_ITT_SPAN_PREFIX UINT64_C(0x1775)
#define TITLE_ITT_SPAN_BITS 48

#define TITLE_STACK_UNIT_BYTES 1024

/* The words of a record before its name, with the head. */
#define TITLE_ACTION_FIXED_WORDS 4

static inline uint64_t title_action_word(TitleActionKind kind, uint32_t detail)
{
    return (uint64_t)detail << 32 | kind;
}
