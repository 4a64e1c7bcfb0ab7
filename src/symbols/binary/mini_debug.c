#include "symbols/binary/mini_debug.h"

#include <lzma.h>
#include <sys/mman.h>
#include <unistd.h>

#include "symbols/binary/elf_file.h"

#define UNPACKED_LIMIT_BYTES (64 << 20)
#define DECODER_LIMIT_BYTES (80 << 20)

static bool unpack(const Elf_Data *packed, int fd)
{
    lzma_stream stream = {.next_in = packed->d_buf, .avail_in = packed->d_size};
    lzma_ret status = lzma_stream_decoder(&stream, DECODER_LIMIT_BYTES, 0);
    while (status == LZMA_OK && stream.total_out < UNPACKED_LIMIT_BYTES) {
        uint8_t block[1 << 16];
        stream.next_out = block;
        stream.avail_out = sizeof block;
        status = lzma_code(&stream, LZMA_FINISH);
        if (write(fd, block, stream.next_out - block) != stream.next_out - block)
            status = LZMA_MEM_ERROR;
    }
    lzma_end(&stream);
    return status == LZMA_STREAM_END;
}

Binary *mini_debug_unpack(Elf *elf)
{
    ElfSection section;
    const Elf_Data *packed = elf_file_find_section(elf, ".gnu_debugdata", &section)
                                 ? elf_rawdata(section.handle, NULL)
                                 : NULL;
    int fd = packed ? memfd_create("gnu_debugdata", MFD_CLOEXEC) : -1;
    if (fd < 0)
        return NULL;
    if (unpack(packed, fd))
        return binary_new(fd, ".gnu_debugdata", true);
    close(fd);
    return NULL;
}
