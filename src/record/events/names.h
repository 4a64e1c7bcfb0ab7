/* Stores each distinct site, and each counter's name, once; in bounded memory. */
#pragma once

#include "record/events/reader.h"
#include "store/write/writer.h"

typedef struct TitleNames TitleNames;

TitleNames *title_names_new(Writer *writer);
void title_names_free(TitleNames *names);

/* Sets the site's `stored_id` and `stored_epoch`. May start a new epoch. */
void title_names_store_site(TitleNames *names, TitleSite *site);

/* For a site that was stored in this epoch or the one before: its colour; and a site like it in
 * another colour. Any other has the colour 0, and is returned as it is. */
uint32_t title_names_color(TitleNames *names, int64_t site_id);
int64_t title_names_recolor(TitleNames *names, int64_t site_id, uint32_t color);

/* Returns the id of the counter that the site names in that process. */
int64_t title_names_counter_id(TitleNames *names, int64_t process_id, TitleSite *site);
