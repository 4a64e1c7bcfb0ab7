/* For starting other programs. */
#pragma once

/* A GSpawnChildSetupFunc for a child that outlives its parent, and that Ctrl-C must not reach. */
void spawn_stand_alone(void *unused);

/* The words as a shell would need them typed. */
char *spawn_quote(char *const *words);
