/* Names a capture's generated code from a perf map that was written after it. */
#pragma once

#include "store/read/capture.h"
#include "symbols/names/name_source.h"

/* Looks for the map of the module's process in each symbol path, and then in /tmp if the capture
 * is of this machine. The source's problem says so if there is none. */
NameSource *late_map_names_new(Capture *capture, const ModuleRow *module, char **symbol_paths);
