/* Neighbouring frames share a scene, a cache and a clock speed, so they are not independent. Each
 * run is cut into a few long blocks, and the bootstrap draws whole blocks. With so few, its
 * percentiles would be too narrow, so it gives only a variance, and Student's t gives the interval.
 *
 * A draw takes the same blocks of every run. The light and heavy scenes of a scripted benchmark
 * then cancel out, and unrelated runs lose nothing by it. */
#include "analysis/compare/estimate.h"

#include <math.h>

#define BLOCKS_PER_RUN 12
#define FEWEST_BLOCKS 5
#define FEWEST_RUNS 2
#define STEP_COUNT 1024 /* the resolution, in rank, of a drawn percentile */

/* The same input always gets the same verdict. */
static uint32_t scramble(uint64_t number)
{
    number = (number ^ number >> 30) * 0xbf58476d1ce4e5b9;
    number = (number ^ number >> 27) * 0x94d049bb133111eb;
    return number >> 32;
}

void run_values_add(RunValues *values, double value)
{
    values->count++;
    values->sum += value;
    if (values->halvings && scramble(values->count) & ((UINT64_C(1) << values->halvings) - 1))
        return;
    if (!values->kept)
        values->kept = g_array_new(FALSE, FALSE, sizeof(double));
    g_array_append_val(values->kept, value);
    if (values->kept->len < RUN_VALUE_LIMIT)
        return;
    /* Every other one would fall in step with work that alternates. */
    double *kept = (double *)values->kept->data;
    for (size_t i = 0; i < RUN_VALUE_LIMIT / 2; i++)
        kept[i] = kept[2 * i + scramble(~(values->count + i)) % 2];
    g_array_set_size(values->kept, RUN_VALUE_LIMIT / 2);
    values->halvings++;
}

void run_values_clear(RunValues *values)
{
    g_clear_pointer(&values->kept, g_array_unref);
}

typedef struct Point {
    double value; /* first, so that points sort as numbers */
    int block;
} Point;

/* One run's values, arranged so that the statistic of any draw of blocks is quick to find. */
typedef struct Blocks {
    int count;
    double sums[BLOCKS_PER_RUN];
    int step_count;
    double values[STEP_COUNT];                  /* ascending */
    uint16_t up_to[STEP_COUNT][BLOCKS_PER_RUN]; /* how many of a block's values reach no higher */
    double percentile;                          /* exactly, of all */
} Blocks;

static void arrange(Blocks *blocks, const GArray *kept, const Statistic *statistic)
{
    int count = kept->len;
    g_autofree Point *points = g_new(Point, count);
    blocks->count = MIN(count, BLOCKS_PER_RUN);
    blocks->step_count = MIN(count, STEP_COUNT);
    memset(blocks->sums, 0, sizeof blocks->sums);
    for (int i = 0; i < count; i++) {
        points[i] = (Point){g_array_index(kept, double, i), i * blocks->count / count};
        blocks->sums[points[i].block] += points[i].value;
    }
    qsort(points, count, sizeof *points, statistic_order);
    blocks->percentile = points[(int)statistic_rank(statistic, count) - 1].value;
    uint16_t seen[BLOCKS_PER_RUN] = {0};
    for (int i = 0; i < count; i++) {
        int step = i * blocks->step_count / count;
        seen[points[i].block]++;
        blocks->values[step] = points[i].value;
        memcpy(blocks->up_to[step], seen, sizeof seen);
    }
}

static int count_up_to(const Blocks *blocks, int step, const int *times)
{
    int count = 0;
    for (int block = 0; block < BLOCKS_PER_RUN; block++)
        count += times[block] * blocks->up_to[step][block];
    return count;
}

static double draw(const Blocks *blocks, const Statistic *statistic, int number)
{
    int times[BLOCKS_PER_RUN] = {0};
    double sum = 0;
    for (int i = 0; i < blocks->count; i++) {
        int block = scramble(number * BLOCKS_PER_RUN + i + 1) % blocks->count;
        times[block]++;
        sum += blocks->sums[block];
    }
    int low = 0, high = blocks->step_count - 1;
    int count = count_up_to(blocks, high, times);
    if (statistic->is_mean)
        return sum / count;
    for (double rank = statistic_rank(statistic, count); low < high;) {
        int middle = (low + high) / 2;
        if (count_up_to(blocks, middle, times) >= rank)
            high = middle;
        else
            low = middle + 1;
    }
    return blocks->values[low];
}

typedef struct Moments {
    int count;
    double mean;
    double squares; /* of the distances from it */
} Moments;

static void moments_add(Moments *moments, double value)
{
    double distance = value - moments->mean;
    moments->mean += distance / ++moments->count;
    moments->squares += distance * (value - moments->mean);
}

/* Of `first` less `second` times `factor`. Draws vary a little less than new runs would. */
static double variance_of(const double *first, const double *second, double factor, int freedom)
{
    double sum = 0, squares = 0;
    for (int i = 0; i < DRAW_COUNT; i++)
        sum += first[i] - factor * second[i];
    for (int i = 0; i < DRAW_COUNT; i++)
        squares += pow(first[i] - factor * second[i] - sum / DRAW_COUNT, 2);
    return squares / DRAW_COUNT * (freedom + 1) / MAX(freedom, 1);
}

/* Each run counts the same, however long it is: the value is the mean of their statistics. */
Estimate estimate_of(const GArray *runs, const Statistic *statistic)
{
    g_autofree Blocks *blocks = g_new(Blocks, 1);
    Estimate estimate = {.value = NAN};
    Moments of_runs = {0};
    double within = 0; /* the sum of each run's variance */
    for (guint i = 0; i < runs->len; i++) {
        const RunValues *run = &g_array_index(runs, RunValues, i);
        if (!run->kept)
            continue;
        arrange(blocks, run->kept, statistic);
        moments_add(&of_runs, statistic->is_mean ? run->sum / run->count : blocks->percentile);
        if (runs->len < FEWEST_RUNS && blocks->count < FEWEST_BLOCKS)
            return (Estimate){.value = of_runs.mean, .run_count = 1};
        double draws[DRAW_COUNT];
        for (int number = 0; number < DRAW_COUNT; number++) {
            draws[number] = draw(blocks, statistic, number);
            estimate.draws[number] += (draws[number] - estimate.draws[number]) / of_runs.count;
        }
        within += variance_of(draws, draws, 0, blocks->count - 1);
        estimate.freedom = MIN(estimate.freedom + blocks->count - 1, BLOCKS_PER_RUN - 1);
    }
    int count = estimate.run_count = of_runs.count;
    estimate.value = count ? of_runs.mean : NAN;
    estimate.has_noise = estimate.freedom + 1 >= FEWEST_BLOCKS || count >= FEWEST_RUNS;
    /* Runs differ by as much as their draws do, even if nothing else sets them apart. */
    double unshared =
        within - count * variance_of(estimate.draws, estimate.draws, 0, estimate.freedom);
    if (count > 1)
        estimate.between = MAX(of_runs.squares - MAX(unshared, 0), 0) / (count - 1) / count;
    return estimate;
}

/* The 99.5th percentile of Student's t. */
static double student(int freedom)
{
    static const double few[] = {63.66, 9.925, 5.841, 4.604, 4.032, 3.707, 3.499, 3.355};
    if (freedom <= (int)G_N_ELEMENTS(few))
        return few[MAX(freedom, 1) - 1];
    return 2.576 + 4.917 / freedom + 10.1 / ((double)freedom * freedom);
}

double estimate_margin(const Estimate *left, const Estimate *right)
{
    if (!left->has_noise || !right->has_noise)
        return NAN;
    /* A lone run is taken to stray as far as one of the other side's runs does. */
    double between = left->between * (right->run_count == 1 ? left->run_count + 1 : 1) +
                     right->between * (left->run_count == 1 ? right->run_count + 1 : 1);
    int freedom = left->freedom && right->freedom ? MIN(left->freedom, right->freedom)
                                                  : left->freedom + right->freedom;
    /* A change may add to every scene, or scale it. */
    double ratio = right->value / left->value;
    double within = variance_of(right->draws, left->draws, 1, freedom);
    if (ratio > 0)
        within = fmin(within, variance_of(right->draws, left->draws, ratio, freedom) / ratio);
    return sqrt(pow(student(freedom), 2) * within +
                pow(student(left->run_count + right->run_count - 2), 2) * between);
}
