/* Notices an event that runs over its time, as in "Frame *>20ms", whether or not it ever ends. */
#pragma once

#include "record/live/sites.h"

typedef struct Trigger Trigger;

/* `rules` are as typed, and end with NULL. */
Trigger *trigger_new(char *const *rules, GError **error);
void trigger_free(Trigger *trigger);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Trigger, trigger_free)

/* Chunk observers the writer, and so sees an event by the checkpoint after it. */
void trigger_watch(Trigger *trigger, Writer *writer, const LiveSites *sites);

/* Call it after a checkpoint, with the time that the capture reaches. If an event has run over
 * since `since_ns`, returns a sentence on the first, to be freed, and gives the time. Those up to
 * `since_ns` are forgotten. */
char *trigger_find(Trigger *trigger, int64_t since_ns, int64_t until_ns, int64_t *fired_ns);

/* Whether any event so far has had a name that a rule asks for. */
bool trigger_has_matched(const Trigger *trigger);

/* The formats of the first events that no rule asked for, as a list to be freed; or NULL. */
char *trigger_names_seen(const Trigger *trigger);
