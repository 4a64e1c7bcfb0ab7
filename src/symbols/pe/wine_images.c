#include "symbols/pe/wine_images.h"

#include "base/duration.h"
#include "os/maps.h"
#include "symbols/pe/pe_image.h"

#define IMAGE_ALIGNMENT_BYTES (64 << 10)

/* Wine protects an image's sections within this time of mapping its header. */
#define LOADING_NS SECOND_NS

typedef struct Header {
    uint64_t base;
    const Binary *binary; /* or NULL */
    int64_t time_ns;
} Header;

struct WineImages {
    Header loading;  /* the last header that was reported: Wine 8 maps one executable at first */
    Header listed;   /* the last that was looked up in `regions` */
    GArray *regions; /* from /proc, which also has the headers that were never executable */
    int64_t read_ns;
};

WineImages *wine_images_new(void)
{
    return g_new0(WineImages, 1);
}

void wine_images_free(WineImages *images)
{
    if (images)
        g_clear_pointer(&images->regions, g_array_unref);
    g_free(images);
}

static bool holds(const Header *header, AddressRange range)
{
    const PeImage *image = header->binary ? header->binary->pe : NULL;
    return image && range.start > header->base && range.start - header->base < image->size_bytes &&
           range.end - header->base < (uint64_t)image->size_bytes + PAGE_BYTES;
}

/* One reading serves all the mappings that were made before it. */
static void read_regions(WineImages *images, pid_t pid, int64_t needed_ns)
{
    if (images->regions && images->read_ns >= needed_ns)
        return;
    g_clear_pointer(&images->regions, g_array_unref);
    images->read_ns = clock_now_ns();
    images->regions = maps_read(pid);
    images->listed = (Header){0};
}

/* The nearest start of a file below the address, with no gap between them. */
static const Region *find_header(GArray *regions, uint64_t address)
{
    const Region *first = (const Region *)regions->data;
    const Region *region = ranges_find(regions, address);
    for (; region; region--) {
        if (region->inode && region->file_offset == 0)
            return region->range.start % IMAGE_ALIGNMENT_BYTES ? NULL : region;
        if (region == first || region[-1].range.end != region->range.start)
            break;
    }
    return NULL;
}

static const Header *find_image(WineImages *images, BinarySet *binaries, pid_t pid,
                                const Mapping *mapping)
{
    int64_t time_ns = mapping->unopened->time_ns;
    if (holds(&images->loading, mapping->range) &&
        ABS(time_ns - images->loading.time_ns) < LOADING_NS)
        return &images->loading;
    read_regions(images, pid, time_ns);
    const Region *region = find_header(images->regions, mapping->range.start);
    if (!region)
        return NULL;
    if (region->range.start != images->listed.base) {
        MappedFile file = {region->range, images->read_ns, region->inode, "", region->path};
        images->listed = (Header){region->range.start, binary_set_open(binaries, pid, &file), 0};
    }
    return holds(&images->listed, mapping->range) ? &images->listed : NULL;
}

bool wine_images_claim(WineImages *images, BinarySet *binaries, pid_t pid, Mapping *mapping)
{
    const Binary *binary = mapping->binary;
    if (binary) {
        uint32_t address;
        if (!binary->pe)
            return false;
        if (!pe_image_address_of(binary->pe, mapping->file_offset, &address)) {
            mapping->binary = NULL;
            return false;
        }
        if (address == 0)
            images->loading = (Header){mapping->range.start, binary, mapping->unopened->time_ns};
        mapping->file_offset = address;
        return true;
    }
    const Header *header = pid ? find_image(images, binaries, pid, mapping) : NULL;
    if (header) {
        mapping->binary = header->binary;
        mapping->file_offset = mapping->range.start - header->base;
    }
    return header != NULL;
}
