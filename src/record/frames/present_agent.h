/* Where there are no uprobes: hooks the title's present functions, and reads their calls. */
#pragma once

#include "instrument/patch/injector.h"
#include "record/session.h"

typedef struct PresentAgent PresentAgent;

/* Adds itself to the session's injector, which frees it. */
PresentAgent *present_agent_new(Session *session);

/* Reports the calls up to the watermark. */
void present_agent_drain(PresentAgent *agent, int64_t watermark_ns);

/* Once the injector has stopped. */
void present_agent_stop(PresentAgent *agent, int64_t end_ns);

/* For a Route: a title that cannot be hooked is still recorded, and the capture says what it lacks.
 */
void present_agent_fail(GError *error, bool is_first, void *agent);
