#include "convert/sorter.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/error.h"

/* A run is sorted within the cache, and a billion items need 80 MB to be merged. */
#define RUN_ITEMS 65536
#define READ_ITEMS 128

struct Sorter {
    ItemOrder *order;
    FILE *file;
    int failure; /* the first errno */
    int64_t count;
    Item items[2 * RUN_ITEMS]; /* one half fills while a thread sorts and writes the other */
    GThread *writing;
    int64_t written_count;
};

typedef struct Run {
    int64_t next; /* the number, in the file, of its first item that has not been visited */
    int64_t end;
    Item items[READ_ITEMS];
} Run;

Sorter *sorter_new(ItemOrder *order, GError **error)
{
    g_autofree char *path = NULL;
    int fd = g_file_open_tmp("tickscope-XXXXXX", &path, error);
    if (fd < 0)
        return NULL;
    unlink(path);
    Sorter *sorter = g_new0(Sorter, 1);
    sorter->order = order;
    sorter->file = fdopen(fd, "w");
    return sorter;
}

void sorter_free(Sorter *sorter)
{
    if (!sorter)
        return;
    g_clear_pointer(&sorter->writing, g_thread_join);
    fclose(sorter->file);
    g_free(sorter);
}

static void write_run(Sorter *sorter, int count)
{
    Item *items = &sorter->items[sorter->written_count % (2 * RUN_ITEMS)];
    /* Unlike qsort, this one is stable. */
    g_qsort_with_data(items, count, sizeof(Item), sorter->order, NULL);
    if (fwrite(items, sizeof(Item), count, sorter->file) < (size_t)count ||
        fflush(sorter->file) != 0)
        sorter->failure = errno;
    sorter->written_count += count;
}

static void *write_full_run(void *sorter)
{
    write_run(sorter, RUN_ITEMS);
    return NULL;
}

void sorter_add(Sorter *sorter, const Item *item)
{
    sorter->items[sorter->count++ % (2 * RUN_ITEMS)] = *item;
    if (sorter->count % RUN_ITEMS == 0) {
        g_clear_pointer(&sorter->writing, g_thread_join);
        sorter->writing = g_thread_new("sorter", write_full_run, sorter);
    }
}

static const Item *first_of(const Run *run)
{
    return &run->items[run->next % READ_ITEMS];
}

static void refill(Sorter *sorter, Run *run)
{
    ssize_t size_bytes = MIN(READ_ITEMS, run->end - run->next) * sizeof(Item);
    if (pread(fileno(sorter->file), run->items, size_bytes, run->next * sizeof(Item)) < size_bytes)
        sorter->failure = sorter->failure ? sorter->failure : EIO;
}

static bool precedes(const Sorter *sorter, const Run *a, const Run *b)
{
    int order = sorter->order(first_of(a), first_of(b), NULL);
    return order ? order < 0 : a < b;
}

static void sift_down(const Sorter *sorter, Run **heap, size_t count, size_t at)
{
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && precedes(sorter, heap[child + 1], heap[child]);
        if (!precedes(sorter, heap[child], heap[at]))
            break;
        Run *parent = heap[at];
        heap[at] = heap[child];
        heap[child] = parent;
    }
}

bool sorter_drain(Sorter *sorter, void (*visit)(const Item *item, void *context), void *context,
                  GError **error)
{
    g_clear_pointer(&sorter->writing, g_thread_join);
    write_run(sorter, sorter->count % RUN_ITEMS);
    size_t count = (sorter->count + RUN_ITEMS - 1) / RUN_ITEMS;
    g_autofree Run *runs = g_new0(Run, count);
    g_autofree Run **heap = g_new(Run *, count);
    for (size_t i = count; i-- > 0;) {
        heap[i] = &runs[i];
        runs[i].next = i * RUN_ITEMS;
        runs[i].end = MIN(runs[i].next + RUN_ITEMS, sorter->count);
        refill(sorter, &runs[i]);
        sift_down(sorter, heap, count, i);
    }
    while (count > 0 && !sorter->failure) {
        visit(first_of(*heap), context);
        if (++(*heap)->next == (*heap)->end)
            *heap = heap[--count];
        else if ((*heap)->next % READ_ITEMS == 0)
            refill(sorter, *heap);
        sift_down(sorter, heap, count, 0);
    }
    return !sorter->failure ||
           error_set(error, "cannot sort the trace in %s: %s; point TMPDIR at a disk with room",
                     g_get_tmp_dir(), g_strerror(sorter->failure));
}
