/* Matches names against what people type. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Whether it is the name, or the name as it is shown if that is not valid UTF-8. */
bool pattern_is_name(const char *pattern, const char *name);

/* Whether `name` is `pattern`, or fits it as a glob. */
bool pattern_matches(const char *pattern, const char *name);

/* A pattern is tried as an exact name, and only then as a glob. Offer it every candidate, then
 * read `ids`: those of the exact matches if there was one, and else those that fit the glob. */
typedef struct PatternSearch {
    const char *pattern; /* the caller's */
    bool exact;
    GArray *ids; /* of int64_t, in the order offered */
} PatternSearch;

PatternSearch pattern_search_start(const char *pattern);
void pattern_search_offer(PatternSearch *search, const char *name, int64_t id);
void pattern_search_clear(PatternSearch *search);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PatternSearch, pattern_search_clear)

/* For filter bars: whether `part` is in `text`, in any case. */
bool text_holds(const char *text, const char *part);
