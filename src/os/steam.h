/* Reads the command with which Steam starts a game, which a launch option has as %command%. */
#pragma once

#include <stdbool.h>

bool steam_runs_command(char *const *command);

/* The word that names a native game, past Steam's reaper and its container; or NULL. */
const char *steam_native_program(char *const *command);
