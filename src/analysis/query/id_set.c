#include "analysis/query/id_set.h"

GArray *id_set_new(void)
{
    return g_array_sized_new(FALSE, FALSE, sizeof(int64_t), 1);
}

static guint count_below(const GArray *set, int64_t id)
{
    guint low = 0;
    for (guint high = set->len; low < high;) {
        guint middle = (low + high) / 2;
        if (id_set_at(set, middle) < id)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

int id_set_find(const GArray *set, int64_t id)
{
    guint place = count_below(set, id);
    return place < set->len && id_set_at(set, place) == id ? (int)place : -1;
}

bool id_set_has(const GArray *set, int64_t id)
{
    return id_set_find(set, id) >= 0;
}

void id_set_add(GArray *set, int64_t id)
{
    if (!id_set_has(set, id))
        g_array_insert_val(set, count_below(set, id), id);
}
