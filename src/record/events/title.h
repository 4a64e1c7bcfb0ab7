/* The source of what programs report through the runtime: events, markers and counters. */
#pragma once

#include "record/session.h"

/* Rings the doorbells, so that the runtimes in scope join. */
Source *title_source_new(Session *session, GError **error);

/* Adds to a launched title's environment whatever leads its runtimes to this recorder, whose pid is
 * the caller's. Called before the launch, and so before title_source_new. Takes and returns a
 * vector as g_environ_setenv does. */
char **title_source_environment(char **environment);
