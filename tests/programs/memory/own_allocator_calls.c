/* Allocates one block of each size from 2001 to 2012 through mimalloc's own functions, and frees
 * all but the last. With an argument, it also destroys a heap. */
#include <mimalloc.h>
#include <string.h>

int main(int count, char **arguments)
{
    static char text[2011];
    memset(text, *arguments[0], sizeof text - 1);
    mi_heap_t *heap = mi_heap_new();
    mi_free(mi_malloc(2001));
    mi_free(mi_zalloc(2002));
    mi_free_aligned(mi_malloc_aligned(2003, 256), 256);
    mi_free_size(mi_mallocn(2, 1002), 2004);
    mi_free(mi_heap_realloc(heap, mi_heap_malloc(heap, 2005), 2006));
    mi_free(mi_recalloc(mi_heap_calloc(heap, 3, 669), 8, 251));
    mi_free(mi_new(2009));
    mi_free(mi_new_n(10, 201));
    mi_free(mi_heap_strdup(heap, text));
    void *kept = mi_heap_zalloc_aligned(heap, 2012, 64);
    if (count > 1)
        mi_heap_destroy(heap);
    return !kept;
}
