/* Runs the session's injector, which puts the sources' libraries and detours into the title. */
#pragma once

#include "record/session.h"

/* An injector with no agents yet, for the libraries of this install. */
Injector *agents_injector_new(const RecordOptions *options);

/* After every source has added its agent. The injector must be stopped before any of them is. */
Source *agents_source_new(Session *session, GError **error);
