/* The source of hooked functions: summaries, callgraphs, tracked functions and brackets. */
#pragma once

#include "record/session.h"

/* Before anything is launched or written: refuses what is sure to fail, such as an unknown name. */
bool hooks_source_check(const RecordOptions *options, GError **error);

/* As title_source_environment. */
char **hooks_source_environment(const RecordOptions *options, char **environment);

Source *hooks_source_new(Session *session, GError **error);
