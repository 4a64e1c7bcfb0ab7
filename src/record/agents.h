/* Runs the session's escort, which puts the sources' libraries and detours into the title. */
#pragma once

#include "record/session.h"

/* An escort with no guests yet, for the libraries of this install. */
Escort *guests_escort_new(const RecordOptions *options);

/* After every source has added its guest. The escort must be stopped before any of them is. */
Source *guests_source_new(Session *session, GError **error);
