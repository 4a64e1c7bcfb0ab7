/* Recognises the language runtimes that walk their stacks by return addresses, which a hook
 * replaces, and other modules that no hook is safe in. */
#pragma once

#include "instrument/plan/image.h"
#include "instrument/plan/module.h"

/* Why none of the module's functions can be hooked, as a static clause; or NULL. */
const char *runtimes_why_unsafe(HookModule *module, const Image *image);

/* Whether the image holds Mono, links to it, or looks it up by name. */
bool runtimes_has_mono(const Image *image);
