/* Finds the game in a command that starts it through Wine, Proton or Steam. */
#pragma once

/* The name that the game's process will have; or NULL if the command is no such one. Even in
 * "wine game.exe" the first process need not become the game: a loader of the other word size, as
 * Debian's is once wine32 is installed, becomes start.exe, and has the game as its child. */
char *launcher_game_name(char *const *command);
