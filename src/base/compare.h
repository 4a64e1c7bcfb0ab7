/* The result of a comparison function, for two numbers of any type. */
#pragma once

/* -1, 0 or 1. Several keys are chained with `?:`. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
