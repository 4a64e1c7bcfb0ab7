#include "symbols/binary/ranges.h"

static int compare_starts(const void *left, const void *right)
{
    const AddressRange *a = left;
    const AddressRange *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

void ranges_sort(GArray *items)
{
    g_array_sort(items, compare_starts);
}

void *ranges_find(GArray *items, uint64_t address)
{
    size_t item_size = g_array_get_element_size(items);
    AddressRange *last = NULL;
    for (size_t low = 0, high = items->len; low < high;) {
        size_t middle = (low + high) / 2;
        AddressRange *range = (AddressRange *)(items->data + middle * item_size);
        if (range->start <= address) {
            last = range;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return last && address < last->end ? last : NULL;
}
