/* The source of an instruction trace. hooks_source_prepare has given the injector its agent. */
#pragma once

#include "record/session.h"

Source *instructions_source_new(Session *session);
