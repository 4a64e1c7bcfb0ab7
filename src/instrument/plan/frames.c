#include "instrument/plan/frames.h"

#include "symbols/binary/function_ranges.h"

GArray *frames_read(const Image *image)
{
    GArray *frames = g_array_new(FALSE, FALSE, sizeof(CodeFde));
    uint64_t address;
    Bytes section = eh_frame_find(image->elf, &address);
    CodeFde frame = {0};
    for (size_t offset = 0; cfi_next_fde(section, address, &offset, &frame.fde);) {
        frame.previous_start = frame.range.start;
        frame.range = (AddressRange){frame.fde.start, frame.fde.end};
        if (frame.range.start < frame.range.end && image_holds_code(image, frame.range.start))
            g_array_append_val(frames, frame);
    }
    ranges_sort(frames);
    return frames;
}

void frame_add_landing_pads(const Fde *fde, const Image *image, GArray *pads)
{
    CallSites sites = cfi_call_sites(fde, fde->lsda ? image_bytes(image, fde->lsda) : (Bytes){0});
    for (uint64_t pad; (pad = cfi_next_landing_pad(&sites));)
        g_array_append_val(pads, pad);
}
