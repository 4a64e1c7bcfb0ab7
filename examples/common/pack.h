/* The asset pack, which the launcher bakes and the game streams from.
 * It is a row of ground textures. A texel is stored as its difference from the one before. */
#pragma once

#define PACK_TEXTURE_COUNT 12
#define TEXTURE_SIDE 512
#define TEXTURE_SIZE_BYTES (TEXTURE_SIDE * TEXTURE_SIDE)
