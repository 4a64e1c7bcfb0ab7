/* Remembers the sites that a writer has stored lately, so that events can be named as they come. */
#pragma once

#include "store/write/writer.h"

typedef struct LiveSites LiveSites;

/* Chunk observers a writer that has no rows yet. */
LiveSites *live_sites_new(Writer *writer);
void live_sites_free(LiveSites *sites);

/* Valid until the writer's next chunk; NULL for a site from before the last epoch but one. */
const SiteRow *live_sites_find(const LiveSites *sites, int64_t id);
