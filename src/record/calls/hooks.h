/* The source of hooked functions: summaries, callgraphs, tracked functions and brackets. */
#pragma once

#include "record/calls/agent.h"

/* Refuses a title that is sure to fail, as for an unknown name. The injector has the agent. */
bool hooks_check_title(const HooksAgent *agent, Injector *injector, GError **error);
