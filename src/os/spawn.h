/* For starting other programs. */
#pragma once

/* A GSpawnChildSetupFunc that opens /dev/null as each standard stream which the child would lack.
 * Else the child's first file would take that number, and get what the child prints. */
void spawn_open_streams(void *unused);

/* The same for a child that outlives its parent, and that Ctrl-C must not reach. The child gets the
 * default action for every signal. */
void spawn_stand_alone(void *unused);

/* The words as a shell would need them typed. */
char *spawn_quote(char *const *words);
