/* Decodes an event of a Windows program, which protocol/pix_events.h describes. */
#pragma once

#include <stddef.h>

#include "protocol/title_memory.h"

/* UTF-8 is at most half as long again as UTF-16, and each string gains a word or two. */
#define PIX_LABEL_WORDS (4 * TITLE_PIX_ROOM_WORDS)

/* A site's record and an event's, without their heads' values. */
typedef struct PixLabel {
    size_t word_count;
    uint64_t words[PIX_LABEL_WORDS];
} PixLabel;

/* How many of the words are a whole event, by the end marker after it; 0 if there is none yet. */
size_t pix_event_size(const uint64_t *words, size_t room_words);

/* Takes a private copy of 1 to TITLE_PIX_ROOM_WORDS words. Returns TITLE_END; TITLE_BEGIN or
 * TITLE_MARKER, with the label; or TITLE_UNWRITTEN for an unknown type. */
TitleRecordKind pix_event_decode(const uint64_t *words, size_t word_count, PixLabel *label);
