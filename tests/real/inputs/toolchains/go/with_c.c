// go:build cgo

#include <stdlib.h>

#define VALUE_COUNT 200000

void calledBack(void);

/* Go's own thread-local variable is then not the last. */
static __thread volatile long turns[3];

static int compare(const void *left, const void *right)
{
    return *(const int *)left - *(const int *)right;
}

/* libc's sort keeps no frame pointer. */
void sort_in_c(void)
{
    static int values[VALUE_COUNT];
    for (int round = 0; round < 10; round++) {
        for (unsigned i = 0; i < VALUE_COUNT; i++)
            values[i] = (int)(i * 2654435761U >> 8);
        qsort(values, VALUE_COUNT, sizeof *values, compare);
    }
}

void call_back_from_c(void)
{
    calledBack();
    turns[0]++;
}
