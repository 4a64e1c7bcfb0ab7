/* Tells Mono, .NET, the JVM and node, in a title that is to be launched, to name their code. */
#pragma once

#include "record/options.h"
#include "store/write/writer.h"
#include "symbols/jit/launch.h"

/* Starts as zeros. */
typedef struct JitSwitches {
    GPtrArray *settings; /* "NAME=VALUE", or an argument; or NULL */
    JitLaunch launch;
} JitSwitches;

/* Refuses an unknown runtime in --jit. */
bool jit_switches_check(const RecordOptions *options, GError **error);

/* Replaces both the command and the environment. */
void jit_switches_set(JitSwitches *switches, const RecordOptions *options, char ***command,
                      char ***environment);

void jit_switches_store(const JitSwitches *switches, Writer *writer);
void jit_switches_clear(JitSwitches *switches);
