#include "launcher/bake.h"

#include <unistd.h>

#include "common/colors.h"
#include "common/pack.h"
#include "common/random.h"
#include "common/system.h"

static uint8_t ground_texel(uint32_t texture, uint32_t x, uint32_t y)
{
    uint32_t slab = hash(texture << 20 | (y / 32) << 10 | x / 32) % 128;
    uint32_t grain = hash(y * TEXTURE_SIDE + x) % 32;
    return 64 + slab + grain;
}

int bake_pack(void)
{
    static uint8_t differences[TEXTURE_SIZE_BYTES];
    int pack = scratch_file_open("assets.pack");
    for (int texture = 0; texture < PACK_TEXTURE_COUNT; texture++) {
        PIXBeginEvent(COLOR_STREAMING, "Bake texture %d", texture);
        uint8_t previous = 0;
        for (int i = 0; i < TEXTURE_SIZE_BYTES; i++) {
            uint8_t texel = ground_texel(texture, i % TEXTURE_SIDE, i / TEXTURE_SIDE);
            differences[i] = texel - previous;
            previous = texel;
        }
        require(write(pack, differences, sizeof differences) == sizeof differences,
                "cannot write the asset pack");
        PIXEndEvent();
    }
    require(fdatasync(pack) == 0, "cannot write the asset pack");
    return pack;
}
