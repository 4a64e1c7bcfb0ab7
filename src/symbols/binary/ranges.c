#include "symbols/binary/ranges.h"

int compare_addresses(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left;
    uint64_t b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

void ranges_sort(GArray *items)
{
    g_array_sort(items, compare_addresses);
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
