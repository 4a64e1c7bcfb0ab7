/* Tells which PE image a mapping of a Wine process belongs to. Wine copies a section whose place in
 * the file is not page-aligned into anonymous memory, so that only the image's header has a file.
 */
#pragma once

#include "symbols/binary/address_space.h"

WineImages *wine_images_new(void);
void wine_images_free(WineImages *images);

/* Call for each mapping whose file was just opened. If the mapping lies in an image, this makes the
 * image its binary, and its address in the image its `file_offset`, and returns true. */
bool wine_images_claim(WineImages *images, BinarySet *binaries, pid_t pid, Mapping *mapping);
