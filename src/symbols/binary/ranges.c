#include "symbols/binary/ranges.h"

int compare_addresses(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left;
    uint64_t b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

void ranges_sort(GArray *items)
{
    size_t item_size = g_array_get_element_size(items);
    for (size_t i = 1; i < items->len; i++) {
        const char *item = items->data + i * item_size;
        if (compare_addresses(item - item_size, item) > 0) {
            g_array_sort(items, compare_addresses);
            return;
        }
    }
}

void *ranges_find(GArray *items, uint64_t address)
{
    size_t item_size = g_array_get_element_size(items);
    size_t end = PARTITION_POINT(i, items->len,
                                 ((AddressRange *)(items->data + i * item_size))->start <= address);
    AddressRange *last = end ? (AddressRange *)(items->data + (end - 1) * item_size) : NULL;
    return last && address < last->end ? last : NULL;
}
