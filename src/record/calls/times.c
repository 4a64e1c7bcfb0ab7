#include "record/calls/times.h"

#include <math.h>

/* A hook that reads no clock costs about this share of one that does. */
#define UNTIMED_COST_SHARE 0.5

/* Samples can only scale an estimate, so none is under this share of the hooks' cost in it. */
#define LEAST_SHARE_OF_HOOKS 0.25

/* Samples raise a timed function's time by no more than this many times the hooks' time in it. */
#define RISE_LIMIT 4

/* However many samples there are, they may be off by this share: some are lost, and a hypervisor
 * takes time that they do not see. */
#define SAMPLES_BIAS 0.05

/* A wait for a core is in no node whose longest call is shorter than this. */
#define LEAST_WAIT_NS 10000

/* A factor of the last storing is kept if it is this near, so that idle paths' rows stay. */
#define KEEPING_TOLERANCE 0.05

/* Of all the nodes that share a home. */
typedef struct Household {
    double calls;
    double timed_callee_calls;
    double exclusive_ticks; /* as the clock measured it, with that of the untimed callees */
    double guessed_ticks;   /* of its untimed calls */
    double guessed_callee_ticks;
} Household;

/* What the clock and the samples say of one function's exclusive time, in ticks. */
typedef struct Evidence {
    double timed;
    double doubt;
    double hooks;
    double sampled;
    double hook_wait;
    double calls;
    bool has_untimed_calls;
} Evidence;

/* How long a node's untimed calls took with their hooks, if they were like its timed ones. A slow
 * call is likelier to be timed, so the latest bounds the mean of those. */
static double guess_untimed_ticks(const HooksMemory *memory, const PathNode *node)
{
    double timed_calls = MAX(1, (double)(node->calls - node->untimed_calls));
    double mean_ticks = (double)node->ticks / timed_calls;
    if (node->last_bar)
        mean_ticks = MIN(mean_ticks, (double)probe_bar_start_ticks(node->last_bar + 1));
    mean_ticks = MIN(mean_ticks, (double)memory->brief_ticks);
    return (double)node->untimed_calls * (MAX(0, mean_ticks - memory->inner_cost_ticks) +
                                          UNTIMED_COST_SHARE * memory->cost_ticks);
}

static Household *gather_households(const Paths *paths, const Sums *sums)
{
    Household *households = g_new0(Household, paths->nodes->len);
    for (uint32_t index = 1; index < paths->nodes->len; index++) {
        const PathNode *node = paths_at(paths, index);
        if (!sums[index].function_id)
            continue;
        double guessed_ticks = guess_untimed_ticks(paths->context->memory, node);
        Household *own = &households[node->home], *caller = &households[node->parent];
        own->calls += (double)node->calls;
        own->exclusive_ticks += (double)node->ticks - (double)node->stray_ticks;
        own->guessed_ticks += guessed_ticks;
        if (node->cpu != PROBE_STRAY_CPU) {
            caller->timed_callee_calls += (double)(node->calls - node->untimed_calls);
            caller->exclusive_ticks -= (double)node->ticks;
            caller->guessed_callee_ticks += guessed_ticks;
        }
    }
    return households;
}

/* Each timed call costs its own node the inner part of a hook, and its caller the rest. Nodes that
 * share a home divide its exclusive time by their calls. */
static void subtract_warm_cost(const Paths *paths, Sums *sums)
{
    g_autofree Household *households = gather_households(paths, sums);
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
        double hook_count = (double)(node->calls - node->untimed_calls) * inner_share +
                            (double)node->untimed_calls * UNTIMED_COST_SHARE +
                            share * household->timed_callee_calls * (1 - inner_share);
        double moved_ticks = household->guessed_ticks - household->guessed_callee_ticks;
        sum->hook_count = (float)hook_count;
        sum->guessed =
            (float)(share * (household->guessed_ticks + household->guessed_callee_ticks));
        sum->raw_exclusive = MAX(0, share * household->exclusive_ticks);
        sum->exclusive =
            MAX(0, sum->raw_exclusive + share * moved_ticks - hook_count * memory->cost_ticks);
    }
}

static double keep_if_near(double *kept, double value)
{
    if (fabs(value - *kept) > KEEPING_TOLERANCE * MAX(1, fabs(value)))
        *kept = value;
    return *kept;
}

/* Indexed by function id. */
static GArray *gather_samples(const Paths *paths, const Sums *sums, const SampledTimes *sampled,
                              double tick_ns)
{
    int64_t last_id = 0;
    for (uint32_t index = 1; index < paths->nodes->len; index++)
        last_id = MAX(last_id, sums[index].function_id);
    GArray *all = g_array_set_size(g_array_new(false, true, sizeof(Evidence)), last_id + 1);
    FOR_EACH_VALUE (const SampledFunction, one, sampled->functions) {
        int64_t id = paths->context->hooks[one->number & PROBE_NUMBER_MASK].function_id;
        if (!id || id > last_id)
            continue;
        g_array_index(all, Evidence, id).sampled += (double)one->own_ns / tick_ns;
        g_array_index(all, Evidence, id).hook_wait += (double)one->hook_wait_ns / tick_ns;
    }
    return all;
}

/* How many times a warm hook's cost the hooks really had. */
static double find_cost_factor(const Paths *paths, const Sums *sums, double hook_ticks)
{
    double warm_ticks = 0;
    for (uint32_t index = 1; index < paths->nodes->len; index++)
        warm_ticks += sums[index].hook_count * paths->context->memory->cost_ticks;
    return keep_if_near(&paths->context->cost_factor,
                        warm_ticks > 0 ? MAX(1, hook_ticks / warm_ticks) : 1);
}

/* About the lesser of the two. */
static double harmonic_part(double first, double second)
{
    return first + second > 0 ? first * second / (first + second) : 0;
}

static void find_hidden_times(const Paths *paths, Sums *sums, Evidence *functions)
{
    for (uint32_t index = 1; index < paths->nodes->len; index++) {
        const PathNode *node = paths_at(paths, index);
        functions[sums[index].function_id].calls += (double)node->calls;
        functions[sums[index].function_id].has_untimed_calls |= node->untimed_calls > 0;
    }
    for (uint32_t index = paths->nodes->len; index-- > 1;) {
        const PathNode *node = paths_at(paths, index);
        const Evidence *function = &functions[sums[index].function_id];
        if (sums[index].function_id && node->untimed_calls > 0)
            sums[node->parent].hidden +=
                (float)((double)node->untimed_calls * (function->sampled / function->calls +
                                                       sums[index].hidden / (double)node->calls));
    }
}

/* Takes off what hooks cost beyond warm ones. A long call loses just that. Some hooks cost more
 * than others, so the time of a very short call is mostly noise: it shrinks in proportion, where a
 * subtraction would leave some such nodes all of their noise and the rest nothing. What is left is
 * in doubt by about the hooks' time in it, or else by all of it; and by all that was not timed. */
static void weigh_nodes(const Paths *paths, Sums *sums, Evidence *functions, double cost_factor,
                        double tick_ns)
{
    for (uint32_t index = 1; index < paths->nodes->len; index++) {
        const PathNode *node = paths_at(paths, index);
        Sums *sum = &sums[index];
        if (!sum->function_id)
            continue;
        Evidence *function = &functions[sum->function_id];
        double warm_ticks = sum->hook_count * paths->context->memory->cost_ticks;
        double noise_ticks = cost_factor * warm_ticks;
        function->hooks += noise_ticks;
        if ((double)node->longest_ticks * tick_ns >= LEAST_WAIT_NS)
            noise_ticks += RISE_LIMIT * (function->hook_wait +
                                         functions[sums[node->parent].function_id].hook_wait);
        sum->exclusive = MAX(sum->exclusive, LEAST_SHARE_OF_HOOKS * warm_ticks);
        sum->exclusive -= harmonic_part(sum->exclusive, (cost_factor - 1) * warm_ticks);
        sum->doubt = (float)MIN(sum->exclusive, harmonic_part(sum->exclusive, noise_ticks) +
                                                    sum->guessed + sum->hidden);
        function->timed += sum->exclusive;
        function->doubt += sum->doubt;
    }
}

/* The variance of the difference between what the clock and the samples say of a function. The
 * number of samples is a Poisson variable. */
static double variance_of(const Evidence *function, double period_ticks)
{
    return pow(function->doubt, 2) + period_ticks * function->timed +
           pow(SAMPLES_BIAS * function->timed, 2);
}

/* The multiple of their doubt by which all functions are too short alike, by weighted least
 * squares. Most functions have too few samples to be judged alone. */
static double find_common_error(const Paths *paths, const GArray *functions, double period_ticks)
{
    double sum = 0, weight = 1;
    FOR_EACH (const Evidence, function, functions) {
        if (function->doubt <= 0)
            continue;
        double variance = variance_of(function, period_ticks);
        sum += function->doubt * (function->sampled - function->timed) / variance;
        weight += pow(function->doubt, 2) / variance;
    }
    return keep_if_near(&paths->context->common_error, MAX(-1, sum / weight));
}

/* Moves each function's exclusive time towards what the samples say, as far as they are the better
 * evidence: all the way for a very short and hot function, and not at all for a long one. */
static void follow_samples(const Paths *paths, Sums *sums, const SampledTimes *sampled,
                           double tick_ns)
{
    g_autoptr(GArray) functions = gather_samples(paths, sums, sampled, tick_ns);
    double cost_factor = find_cost_factor(paths, sums, (double)sampled->hook_ns / tick_ns);
    find_hidden_times(paths, sums, (Evidence *)functions->data);
    weigh_nodes(paths, sums, (Evidence *)functions->data, cost_factor, tick_ns);
    double period_ticks = (double)sampled->period_ns / tick_ns;
    double common_error = find_common_error(paths, functions, period_ticks);
    for (Sums *sum = sums; sum < sums + paths->nodes->len; sum++) {
        const Evidence *function = &g_array_index(functions, Evidence, sum->function_id);
        if (function->doubt <= 0)
            continue;
        double left_ticks = function->sampled - function->timed - common_error * function->doubt;
        double error =
            common_error + left_ticks * function->doubt / variance_of(function, period_ticks);
        if (!function->has_untimed_calls)
            error = MIN(error, RISE_LIMIT * function->hooks / function->doubt);
        sum->exclusive = MAX(0, sum->exclusive + MAX(error, -1) * sum->doubt);
    }
}

/* The clock left the time of untimed calls in that of their callers. For a home, in ticks. */
typedef struct Account {
    double measured;
    double needed; /* by its own nodes, and by its callees beyond what they have */
    double borrowed;
    double factor; /* by which its needs are met */
    bool has_untimed_calls;
    bool is_folded; /* time below it may lie in another caller's */
} Account;

static double least_raw_ticks(const Paths *paths, const Sums *sums, uint32_t index)
{
    return sums[index].exclusive + (double)paths_at(paths, index)->untimed_calls *
                                       UNTIMED_COST_SHARE * paths->context->memory->cost_ticks;
}

static Account *gather_accounts(const Paths *paths, Sums *sums)
{
    Account *accounts = g_new0(Account, paths->nodes->len);
    for (uint32_t index = paths->nodes->len; index-- > 1;) {
        const PathNode *node = paths_at(paths, index);
        Sums *sum = &sums[index];
        Account *own = &accounts[node->home], *caller = &accounts[node->parent];
        own->factor = 1;
        if (!sum->function_id)
            continue;
        if (sum->guessed <= 0)
            sum->exclusive = MIN(sum->exclusive, sum->raw_exclusive);
        own->measured += sum->raw_exclusive;
        own->needed += least_raw_ticks(paths, sums, index);
        own->has_untimed_calls |= node->untimed_calls > 0;
        own->is_folded |= node->parent != paths_at(paths, node->home)->parent || !node->set;
        if (node->home != index)
            continue;
        if (own->has_untimed_calls || own->is_folded)
            own->borrowed = MAX(0, own->needed - own->measured);
        caller->needed += own->borrowed;
        caller->is_folded |= own->is_folded;
    }
    return accounts;
}

/* Moves raw time from callers to their untimed callees. A path whose calls were all timed has no
 * more to give than the clock measured, so the estimates below it shrink to fit. No corrected time
 * stays above the raw one. */
static void settle_raw_times(const Paths *paths, Sums *sums)
{
    g_autofree Account *accounts = gather_accounts(paths, sums);
    for (uint32_t index = 1; index < paths->nodes->len; index++) {
        const PathNode *node = paths_at(paths, index);
        Sums *sum = &sums[index];
        Account *own = &accounts[node->home];
        if (!sum->function_id)
            continue;
        double available = own->measured + own->borrowed * accounts[node->parent].factor;
        if (node->home == index && !own->is_folded && own->needed > available)
            own->factor = available / own->needed;
        double spare = MAX(0, available - own->factor * own->needed);
        sum->raw_exclusive = own->factor * least_raw_ticks(paths, sums, index) +
                             (own->measured > 0 ? spare * sum->raw_exclusive / own->measured : 0);
        sum->exclusive *= own->factor;
    }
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

void times_work_out(const Paths *paths, Sums *sums, const SampledTimes *sampled, double tick_ns)
{
    subtract_warm_cost(paths, sums);
    if (sampled)
        follow_samples(paths, sums, sampled, tick_ns);
    settle_raw_times(paths, sums);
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
