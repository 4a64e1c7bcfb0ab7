/* Shares cores among the threads that want one, as a scheduler does over a few time slices. */
#pragma once

#include <stdbool.h>

typedef struct Runner {
    int actor;
    double weight; /* above 0 */
    double rate;   /* its part of a core */
    double work_ns;
} Runner;

/* The cores that `count` threads get beside those of other programs. */
static inline double cores_available(int count, int core_count, double other_threads)
{
    return count + other_threads <= core_count
               ? count
               : (double)core_count * count / (count + other_threads);
}

/* Sets the rates in proportion to the weights, but to one core at most. */
static inline void cores_share(Runner *runners, int count, double cores)
{
    double weight = 0;
    for (int i = 0; i < count; i++) {
        runners[i].rate = count <= cores;
        weight += runners[i].weight;
    }
    for (bool caps = count > cores; caps;) {
        caps = false;
        double scale = cores / weight;
        for (Runner *runner = runners; runner < runners + count; runner++) {
            if (runner->rate == 1)
                continue;
            runner->rate = runner->weight * scale;
            if (runner->rate >= 1) {
                runner->rate = 1;
                cores--;
                weight -= runner->weight;
                caps = true;
            }
        }
    }
}
