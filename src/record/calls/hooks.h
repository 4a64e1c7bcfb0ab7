/* The source of hooked functions: summaries, callgraphs, tracked functions and brackets. */
#pragma once

#include "record/session.h"

/* Before anything is launched or written: refuses what is sure to fail, such as an unknown name,
 * and gives the injector its agent. */
bool hooks_source_prepare(const RecordOptions *options, Injector *injector, GError **error);

Source *hooks_source_new(Session *session);

/* Learns of new hooks, before the stacks that pass through them are unwound. */
void hooks_source_look_ahead(Source *source);
