/* How much of the cores other programs took during a capture. The recorder is one of them, above
 * all while it reads symbols at the start. */
#pragma once

struct Graph;

typedef struct Load {
    double other_threads; /* so many threads that always want a core would take as much */
    double lost_share;    /* of the time on the cores that the title's threads could have used */
} Load;

Load load_measure(const struct Graph *graph);
