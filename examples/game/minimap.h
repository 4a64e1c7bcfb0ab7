/* Draws the arena from above with Vulkan, off screen. While the graphics queue draws the balls, the
 * compute queue moves some sparks, which the graphics queue then waits for and draws on top. */
#pragma once

#include "game/physics.h"

typedef struct Minimap Minimap;

/* NULL if there is no Vulkan driver. Its objects last as long as the game. */
Minimap *minimap_open(const Physics *physics);

void minimap_draw(Minimap *minimap, const Physics *physics, float time);

/* Waits for the last frames. */
void minimap_finish(Minimap *minimap);
