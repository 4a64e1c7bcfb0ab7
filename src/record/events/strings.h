/* Engines wrap the API as PIXBeginEvent(color, "%s", name). Events are grouped by their site's
 * format, so each such string gets a site of its own. */
#pragma once

#include "record/events/reader.h"

/* Past this many in one process, new strings stay arguments. */
#define TITLE_STRING_SITE_LIMIT 10000

typedef struct TitleStrings TitleStrings;

TitleStrings *title_strings_new(void);
void title_strings_free(TitleStrings *strings);

/* Whether its format is one conversion of a string, such as "%s", "%ls" or "%.*s", and no more. */
bool title_site_is_a_string(const TitleSite *site);

/* For a record of such a site: replaces the site and the arguments, and keeps the name. */
void title_strings_rewrite(TitleStrings *strings, TitleRecord *record);

/* The same for a site without arguments, if its text is like "Frame 50". */
void title_strings_split_number(TitleStrings *strings, TitleRecord *record);

/* The site of a name that came without one, and in `*number` its one argument. Past the limit, the
 * site lasts only until the next call. */
TitleSite *title_strings_site(TitleStrings *strings, const char *name, uint32_t color,
                              int64_t *number);
