/* Finds the game in a command that starts it through Wine, Proton or Steam. */
#pragma once

/* The name that the game's process will have; or NULL if the command is no such one. */
char *launcher_game_name(char *const *command);

/* The same, but NULL too if the command's first process becomes the game. */
char *launcher_title_name(char *const *command);
