#include "record/calls/times.h"

#include <math.h>

/* The search for a hook's extra cost stops when it takes this nearly the right time off. */
#define SEARCH_TOLERANCE 0.001
#define SEARCH_STEP_LIMIT 40
#define EXTRA_LIMIT_TICKS 10000

/* The extra cost of the last storing is kept if it is this near, so that idle paths' rows stay. */
#define KEEPING_TOLERANCE 0.05

/* Of all the nodes that share a home. */
typedef struct Household {
    double calls;
    double callee_calls;
    double exclusive_ticks;
} Household;

/* Each call costs its own node the inner part of a hook, and its caller the rest. Nodes that share
 * a home divide its exclusive time by their calls. */
static void subtract_warm_cost(const Paths *paths, Sums *sums)
{
    g_autofree Household *households = g_new0(Household, paths->nodes->len);
    for (uint32_t index = 1; index < paths->nodes->len; index++) {
        const PathNode *node = paths_at(paths, index);
        if (!sums[index].function_id)
            continue;
        households[node->home].calls += (double)node->calls;
        households[node->home].exclusive_ticks += (double)node->ticks - (double)node->stray_ticks;
        if (node->cpu != PROBE_STRAY_CPU) {
            households[node->parent].callee_calls += (double)node->calls;
            households[node->parent].exclusive_ticks -= (double)node->ticks;
        }
    }
    const HooksMemory *memory = paths->context->memory;
    double inner_share = memory->cost_ticks > 0 ? memory->inner_cost_ticks / memory->cost_ticks : 0;
    for (uint32_t index = 1; index < paths->nodes->len; index++) {
        const PathNode *node = paths_at(paths, index);
        const Household *household = &households[node->home];
        Sums *sum = &sums[index];
        if (!sum->function_id)
            continue;
        double share =
            household->calls > 0 ? (double)node->calls / household->calls : node->home == index;
        double hook_count =
            (double)node->calls * inner_share + share * household->callee_calls * (1 - inner_share);
        sum->hook_count = (float)hook_count;
        sum->raw_exclusive = MAX(0, share * household->exclusive_ticks);
        sum->exclusive = MAX(0, sum->raw_exclusive - hook_count * memory->cost_ticks);
    }
}

/* The share of a node's exclusive time that is left if each hook cost `extra_ticks` more on
 * average. A long call loses just that. Some hooks cost more than others, so the time of a very
 * short call is mostly noise: it shrinks in proportion, where a subtraction would leave some such
 * nodes all of their noise and the rest nothing. */
static double share_left(const Sums *sum, double extra_ticks)
{
    return sum->exclusive > 0 ? sum->exclusive / (sum->exclusive + extra_ticks * sum->hook_count)
                              : 0;
}

/* The extra cost of a hook at which `sampled_ticks` are taken off in all, by Newton's method. */
static double find_extra_cost(const Sums *sums, uint32_t count, double sampled_ticks)
{
    double extra_ticks = 0;
    for (int step = 0; step < SEARCH_STEP_LIMIT && extra_ticks < EXTRA_LIMIT_TICKS; step++) {
        double missing_ticks = sampled_ticks;
        double slope = 0;
        for (const Sums *sum = sums; sum < sums + count; sum++) {
            double share = share_left(sum, extra_ticks);
            missing_ticks -= sum->raw_exclusive - share * sum->exclusive;
            slope += share * share * sum->hook_count;
        }
        if (missing_ticks <= SEARCH_TOLERANCE * sampled_ticks || slope <= 0)
            break;
        extra_ticks += missing_ticks / slope;
    }
    return MIN(extra_ticks, EXTRA_LIMIT_TICKS);
}

static void subtract_extra_cost(const Paths *paths, Sums *sums, double sampled_ticks)
{
    HooksContext *context = paths->context;
    double extra_ticks = find_extra_cost(sums, paths->nodes->len, sampled_ticks);
    if (fabs(extra_ticks - context->extra_cost_ticks) > KEEPING_TOLERANCE * extra_ticks)
        context->extra_cost_ticks = extra_ticks;
    for (Sums *sum = sums; sum < sums + paths->nodes->len; sum++)
        sum->exclusive *= share_left(sum, context->extra_cost_ticks);
}

/* The share of the time among strays that is the title's own. */
static double own_share_of_strays(const Paths *paths, const Sums *sums)
{
    double own_ticks = 0, raw_ticks = 0;
    for (uint32_t index = 1; index < paths->nodes->len; index++) {
        const PathNode *node = paths_at(paths, index);
        if (!node->set && node->calls) {
            own_ticks += sums[index].exclusive;
            raw_ticks += sums[index].raw_exclusive;
        }
    }
    return raw_ticks > 0 ? own_ticks / raw_ticks : 0;
}

void times_work_out(const Paths *paths, Sums *sums, double sampled_ticks)
{
    subtract_warm_cost(paths, sums);
    subtract_extra_cost(paths, sums, sampled_ticks);
    double stray_share = own_share_of_strays(paths, sums);
    for (uint32_t index = paths->nodes->len; index-- > 1;) {
        const PathNode *node = paths_at(paths, index);
        Sums *sum = &sums[index];
        if (!sum->function_id)
            continue;
        /* Strays call each other, and how much of that is recursion is not known. */
        double stray_ticks = node->set || !node->calls ? (double)node->stray_ticks : 0;
        sum->raw_inclusive += sum->raw_exclusive + stray_ticks;
        sum->inclusive += sum->exclusive + stray_ticks * stray_share;
        if (node->cpu != PROBE_STRAY_CPU) {
            sums[node->parent].raw_inclusive += sum->raw_inclusive;
            sums[node->parent].inclusive += sum->inclusive;
        }
    }
}
