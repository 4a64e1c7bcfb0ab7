#include "record/kernel/merge.h"

#define RUN_RECORDS 8192

typedef struct Head {
    MergeInput *input;
    int64_t time_ns;
} Head;

struct Merge {
    GPtrArray *inputs;
    int64_t delivered_count;
};

Merge *merge_new(void)
{
    Merge *merge = g_new0(Merge, 1);
    merge->inputs = g_ptr_array_new();
    return merge;
}

void merge_free(Merge *merge)
{
    g_ptr_array_unref(merge->inputs);
    g_free(merge);
}

void merge_add(Merge *merge, MergeInput *input)
{
    g_ptr_array_add(merge->inputs, input);
}

void merge_remove(Merge *merge, MergeInput *input)
{
    g_ptr_array_remove(merge->inputs, input);
}

/* Restores a binary heap, earliest first, whose element `at` may be too late for its place. */
static void sift_down(Head *heads, size_t count, size_t at)
{
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && heads[child + 1].time_ns < heads[child].time_ns;
        if (heads[at].time_ns <= heads[child].time_ns)
            return;
        Head later = heads[at];
        heads[at] = heads[child];
        heads[child] = later;
    }
}

int64_t merge_run(Merge *merge, int64_t until_ns)
{
    size_t count = merge->inputs->len;
    if (count == 0)
        return until_ns;
    g_autofree Head *heads = g_new(Head, count);
    for (size_t i = count; i-- > 0;) {
        MergeInput *input = merge->inputs->pdata[i];
        heads[i] = (Head){input, input->peek(input)};
        sift_down(heads, count, i);
    }
    for (int done = 0; heads->time_ns <= until_ns; done++) {
        if (done == RUN_RECORDS)
            return heads->time_ns - 1;
        heads->input->deliver(heads->input);
        heads->time_ns = heads->input->peek(heads->input);
        sift_down(heads, count, 0);
        merge->delivered_count++;
    }
    return until_ns;
}

void merge_catch_up(Merge *merge, int64_t until_ns)
{
    while (merge_run(merge, until_ns) < until_ns)
        continue;
}

int64_t merge_delivered_count(const Merge *merge)
{
    return merge->delivered_count;
}
