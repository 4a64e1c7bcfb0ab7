/* One colour for each subsystem, so that a frame can be read at a glance. */
#pragma once

#include <pix3.h>

#define COLOR_FRAME PIX_COLOR(0x5B, 0x7D, 0xB8)
#define COLOR_PHYSICS PIX_COLOR(0xE6, 0x9F, 0x3C)
#define COLOR_PHYSICS_JOB PIX_COLOR(0xF2, 0xC5, 0x7C)
#define COLOR_RENDER PIX_COLOR(0x2E, 0x9E, 0x83)
#define COLOR_RENDER_JOB PIX_COLOR(0x8A, 0xCF, 0xB8)
#define COLOR_NETWORK PIX_COLOR(0x56, 0xB4, 0xE9)
#define COLOR_STREAMING PIX_COLOR(0xB0, 0x8B, 0xD0)
#define COLOR_WORLD PIX_COLOR(0xCC, 0x79, 0xA7)
#define COLOR_SAVE PIX_COLOR(0xD5, 0x5E, 0x2A)
#define COLOR_WAIT PIX_COLOR(0x9A, 0xA0, 0xA8)
