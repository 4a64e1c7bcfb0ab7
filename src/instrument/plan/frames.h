/* Reads what planning needs from .eh_frame: the ranges of code, and where exceptions land. */
#pragma once

#include "cfi/entries.h"
#include "instrument/plan/image.h"

typedef struct CodeFde {
    AddressRange range;
    uint64_t previous_start; /* of the code that the FDE before this one describes */
    Fde fde;
} CodeFde;

/* Returns an array of CodeFde, by address. */
GArray *frames_read(const Image *image);

/* Appends the uint64_t addresses of the FDE's landing pads. */
void frame_add_landing_pads(const Fde *fde, const Image *image, GArray *pads);
