/* traced_work sort|query SIZE [STEPS_FILE]: calls `work`, and prints the seconds that it took. With
 * a file, the call is single-stepped instead, and its addresses are written there. */
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "../../tests/programs/stepper.h"

static int size;
static int *numbers;
static sqlite3 *database;

static int compare(const void *a, const void *b)
{
    return (*(const int *)a > *(const int *)b) - (*(const int *)a < *(const int *)b);
}

__attribute__((noipa)) static long work(void)
{
    if (numbers) {
        qsort(numbers, size, sizeof *numbers, compare);
        return 0;
    }
    char query[400];
    snprintf(
        query, sizeof query,
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d), "
        "t AS MATERIALIZED (SELECT i, i * 7919 %% 10007 AS b, printf('row %%d', i %% 997) AS c "
        "FROM n) SELECT c, count(*), sum(b) FROM t GROUP BY c ORDER BY 3",
        size);
    return sqlite3_exec(database, query, NULL, NULL, NULL) != SQLITE_OK;
}

static double now_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
    size = atoi(argv[2]);
    if (strcmp(argv[1], "sort") == 0) {
        numbers = malloc(size * sizeof *numbers);
        for (int i = 0; i < size; i++)
            numbers[i] = rand();
    } else {
        sqlite3_open(":memory:", &database);
    }
    double start_s = now_s();
    if (argc > 3 && fork_and_step(work, argv[3]))
        _exit((int)work());
    long status = argc > 3 ? 0 : work();
    printf("%f\n", now_s() - start_s);
    return (int)status;
}
