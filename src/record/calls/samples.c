#include "record/calls/samples.h"

#include "builder/stacks_watch.h"
#include "builder/tasks.h"

/* With fewer in the hooks, samples say less than the warm loop does. */
#define LEAST_SAMPLE_COUNT 100

/* The cost is heavy once this share of so many samples in a row has fallen in hooks. */
#define HEAVY_PERCENT 25
#define STRETCH_SAMPLE_COUNT 50

/* So many of the latest stretches are kept singly, since a window's ends are learnt late. */
#define RECENT_LIMIT (1 << 17)

typedef struct HookedRange {
    AddressRange range;
    int64_t since_ns;
    uint32_t number;
} HookedRange;

typedef enum Activity {
    OWN_CODE,
    RUNS_IN_HOOK,
    WAITS_IN_HOOK
} Activity;

/* A thread's wait, or the time for which one sample stands. */
typedef struct Stretch {
    int64_t start_ns;
    int64_t end_ns;
    uint32_t number; /* of the innermost hooked function; or 0 */
    Activity activity;
} Stretch;

struct HookSamples {
    HooksContext *context;
    Redirects *redirects;
    GArray *ranges;
    bool is_sorted;
    int64_t from_ns;
    GHashTable *waits; /* the Stretch that has no end yet, by thread id */
    GArray *recent;
    SampledTimes *earlier;
    int hook_count;        /* of all samples, up to LEAST_SAMPLE_COUNT */
    int latest_count;      /* up to STRETCH_SAMPLE_COUNT */
    int latest_hook_count; /* of these */
    bool is_heavy;
};

static SampledTimes *sampled_times_new(const HooksContext *context)
{
    SampledTimes *times = g_new(SampledTimes, 1);
    *times = (SampledTimes){.period_ns = sample_period_ns(context->session->options),
                            .functions = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    return times;
}

void sampled_times_free(SampledTimes *times)
{
    g_hash_table_unref(times->functions);
    g_free(times);
}

static SampledFunction *function_of(SampledTimes *times, uint32_t number)
{
    SampledFunction *function = g_hash_table_lookup(times->functions, GUINT_TO_POINTER(number));
    if (!function) {
        function = g_memdup2(&(SampledFunction){.number = number}, sizeof *function);
        g_hash_table_insert(times->functions, GUINT_TO_POINTER(number), function);
    }
    return function;
}

static void add_stretch(SampledTimes *times, const Stretch *stretch, int64_t from_ns,
                        int64_t until_ns)
{
    int64_t duration_ns = MIN(stretch->end_ns, until_ns) - MAX(stretch->start_ns, from_ns);
    if (duration_ns <= 0)
        return;
    if (stretch->activity == RUNS_IN_HOOK)
        times->hook_ns += duration_ns;
    else if (stretch->activity == WAITS_IN_HOOK)
        function_of(times, stretch->number)->hook_wait_ns += duration_ns;
    else
        function_of(times, stretch->number)->own_ns += duration_ns;
}

static void keep(HookSamples *samples, const Stretch *stretch)
{
    GArray *recent = g_array_append_vals(samples->recent, stretch, 1);
    if (recent->len < 2 * RECENT_LIMIT)
        return;
    for (guint index = 0; index < RECENT_LIMIT; index++)
        add_stretch(samples->earlier, &g_array_index(recent, Stretch, index), samples->from_ns,
                    INT64_MAX);
    g_array_remove_range(recent, 0, RECENT_LIMIT);
}

static uint32_t innermost_hook(HookSamples *samples, const Sighting *sighting)
{
    if (!samples->is_sorted)
        ranges_sort(samples->ranges);
    samples->is_sorted = true;
    for (size_t depth = 0; depth < sighting->depth; depth++) {
        CodePlace place = redirects_follow(samples->redirects, sighting->pcs[depth], depth > 0);
        const HookedRange *hooked = ranges_find(samples->ranges, place.pc - place.is_return);
        if (hooked && hooked->since_ns <= sighting->time_ns)
            return hooked->number;
    }
    return 0;
}

static void count_sample(HookSamples *samples, bool is_in_hook)
{
    samples->hook_count += is_in_hook && samples->hook_count < LEAST_SAMPLE_COUNT;
    samples->latest_hook_count += is_in_hook;
    if (++samples->latest_count < STRETCH_SAMPLE_COUNT)
        return;
    samples->is_heavy |= samples->hook_count == LEAST_SAMPLE_COUNT &&
                         100 * samples->latest_hook_count >= HEAVY_PERCENT * STRETCH_SAMPLE_COUNT;
    samples->latest_count = samples->latest_hook_count = 0;
}

static void take_sighting(void *watcher, const Sighting *sighting)
{
    HookSamples *samples = watcher;
    void *key = GSIZE_TO_POINTER(sighting->thread_id);
    g_autofree Stretch *wait = NULL;
    if (g_hash_table_steal_extended(samples->waits, key, NULL, (void **)&wait) &&
        sighting->kind == SIGHTING_ON_CORE) {
        wait->end_ns = sighting->time_ns;
        keep(samples, wait);
    }
    const HooksMemory *memory = samples->context->memory;
    uint64_t pc = sighting->pc;
    bool is_in_probe = pc >= memory->code_start && pc < memory->code_end;
    bool is_paused = is_in_probe && (pc < memory->fast_code_start || pc >= memory->fast_code_end);
    if (!pc || is_paused)
        return;
    bool is_in_hook = is_in_probe || redirects_follow(samples->redirects, pc, false).pc != pc;
    Stretch stretch = {sighting->time_ns, INT64_MAX, .number = innermost_hook(samples, sighting)};
    if (sighting->kind == SIGHTING_SAMPLE) {
        count_sample(samples, is_in_hook);
        stretch.end_ns = stretch.start_ns + samples->earlier->period_ns;
        stretch.activity = is_in_hook ? RUNS_IN_HOOK : OWN_CODE;
        keep(samples, &stretch);
    } else if (stretch.number) {
        stretch.activity = is_in_hook ? WAITS_IN_HOOK : OWN_CODE;
        g_hash_table_insert(samples->waits, key, g_memdup2(&stretch, sizeof stretch));
    }
}

HookSamples *hook_samples_new(HooksContext *context, Redirects *redirects)
{
    HookSamples *samples = g_new(HookSamples, 1);
    *samples = (HookSamples){.context = context,
                             .redirects = redirects,
                             .ranges = g_array_new(false, false, sizeof(HookedRange)),
                             .waits = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                             .recent = g_array_new(false, false, sizeof(Stretch)),
                             .earlier = sampled_times_new(context)};
    if (context->process->code)
        process_code_watch_threads(context->process->code, take_sighting, samples);
    return samples;
}

void hook_samples_free(HookSamples *samples)
{
    if (samples->context->process->code)
        process_code_watch_threads(samples->context->process->code, NULL, NULL);
    g_array_unref(samples->ranges);
    g_hash_table_unref(samples->waits);
    g_array_unref(samples->recent);
    sampled_times_free(samples->earlier);
    g_free(samples);
}

void hook_samples_add_function(HookSamples *samples, AddressRange range, uint32_t number,
                               int64_t time_ns)
{
    g_array_append_vals(samples->ranges, &(HookedRange){range, time_ns, number}, 1);
    samples->is_sorted = false;
}

void hook_samples_forget(HookSamples *samples, int64_t time_ns)
{
    samples->from_ns = time_ns;
    samples->earlier->hook_ns = 0;
    g_hash_table_remove_all(samples->earlier->functions);
}

bool hook_samples_show_heavy_cost(const HookSamples *samples)
{
    return samples->is_heavy;
}

SampledTimes *hook_samples_sum(const HookSamples *samples, int64_t until_ns)
{
    if (samples->hook_count < LEAST_SAMPLE_COUNT)
        return NULL;
    g_autoptr(SampledTimes) times = sampled_times_new(samples->context);
    times->hook_ns = samples->earlier->hook_ns;
    FOR_EACH_VALUE (const SampledFunction, function, samples->earlier->functions)
        *function_of(times, function->number) = *function;
    FOR_EACH (const Stretch, stretch, samples->recent)
        add_stretch(times, stretch, samples->from_ns, until_ns);
    FOR_EACH_VALUE (const Stretch, wait, samples->waits)
        add_stretch(times, wait, samples->from_ns, until_ns);
    /* One sample may straddle each end. */
    bool has_enough = times->hook_ns >= (LEAST_SAMPLE_COUNT - 2) * times->period_ns;
    return has_enough ? g_steal_pointer(&times) : NULL;
}
