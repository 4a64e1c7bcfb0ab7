/* Stores each distinct site, and each counter's name, once; in bounded memory. */
#pragma once

#include "record/events/reader.h"
#include "store/write/writer.h"

typedef struct TitleNames TitleNames;

TitleNames *title_names_new(Writer *writer);
void title_names_free(TitleNames *names);

/* Sets the site's `stored_id` and `stored_epoch`. May start a new epoch. */
void title_names_store_site(TitleNames *names, TitleSite *site);

/* Returns the id of the counter that the site names in that process. */
int64_t title_names_counter_id(TitleNames *names, int64_t process_id, TitleSite *site);
