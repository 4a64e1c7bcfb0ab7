/* A thread that spins is waiting, though the kernel sees it run. Its samples tell when. */
#include "analysis/predict/workload/parts.h"
#include "analysis/query/id_map.h"
#include "analysis/timeline/track.h"
#include "arch/disassemble.h"
#include "arch/instruction.h"
#include "base/each.h"
#include "store/streams/rows_code.h"

#define SPIN_LOOP_INSTRUCTIONS 10

static const SampledCodeRow *code_at(Capture *capture, int64_t id)
{
    const SampledCodeRow *code = capture_find(capture, STREAM_SAMPLED_CODE, id);
    return code && code->bytes ? code : NULL;
}

/* If the instruction `last_id` ends a short loop that spins, adds the loop's addresses. */
static void add_spin_loop(GHashTable *addresses, Capture *capture, int64_t last_id)
{
    const SampledCodeRow *last = code_at(capture, last_id);
    Instruction branch;
    if (!last || !instruction_decode(last->bytes->bytes, last->bytes->size_bytes, &branch) ||
        (branch.flow != FLOW_BRANCH && branch.flow != FLOW_JUMP) || branch.immediate >= 0)
        return;
    int64_t start = last->address + branch.size_bytes + branch.immediate;
    int signs = 0;
    for (int64_t id = last_id - 1; id >= last_id - SPIN_LOOP_INSTRUCTIONS; id--) {
        const SampledCodeRow *code = code_at(capture, id);
        if (!code || code->module_id != last->module_id || code->address < start)
            return;
        signs |= 1 << instruction_loop_sign(code->bytes->bytes, code->bytes->size_bytes);
        if (code->address > start)
            continue;
        for (; id <= last_id && (signs & 1 << LOOP_SPINS || signs == 1 << LOOP_MAY_SPIN); id++)
            g_hash_table_add(addresses, id_key(last->module_id, code_at(capture, id)->address));
        return;
    }
}

static bool is_spinning(Capture *capture, GHashTable *addresses, CallPath path)
{
    static const char *const functions[] = {"sched_yield",
                                            "__sched_yield",
                                            "__GI_sched_yield",
                                            "__GI___sched_yield",
                                            "pthread_spin_lock",
                                            "__pthread_spin_lock",
                                            NULL};
    const PathCall *leaf = &path.calls[path.length - 1];
    return g_strv_contains(functions, capture_function(capture, leaf->function_id)->name) ||
           g_hash_table_contains(addresses, id_key(leaf->frame->module_id, leaf->frame->address));
}

static void find_spinning_paths(Workload *workload)
{
    Capture *capture = workload->filter->capture;
    g_autoptr(GHashTable) addresses = id_map_new(NULL);
    for (int64_t id = 1; id <= capture_last_id(capture, STREAM_SAMPLED_CODE); id++)
        add_spin_loop(addresses, capture, id);
    workload->spinning_paths = g_new0(bool, call_paths_count(workload->paths));
    for (int i = 1; i < call_paths_count(workload->paths); i++) {
        CallPath path = call_path_without_kernel(call_paths_get(workload->paths, i));
        workload->spinning_paths[i] = path.length && is_spinning(capture, addresses, path);
    }
}

/* Each sample stands for one period. A spin that leads into a wait makes that wait longer, and any
 * other is appended to `spins`. */
static void add_spin(Actor *actor, const Sample *first, const Sample *last, int64_t period_ns,
                     GArray *spins)
{
    guint index = actor_find_wait(actor, last->time_ns);
    Wait *next = index < actor->waits->len ? actor_wait(actor, index) : NULL;
    int64_t free_ns = MAX(index ? actor_wait(actor, index - 1)->end_ns : actor->start_ns,
                          spins->len ? g_array_index(spins, Wait, spins->len - 1).end_ns : 0);
    int64_t length_ns = last->time_ns - first->time_ns + period_ns;
    if (next && next->start_ns < last->time_ns + period_ns) {
        next->start_ns = MIN(next->start_ns, MAX(next->start_ns - length_ns, free_ns + 1));
        return;
    }
    Wait spin = {MAX(first->time_ns - period_ns / 2, free_ns + 1),
                 MIN(last->time_ns + period_ns / 2, actor->end_ns), NO_ACTOR, first->path,
                 .reason = REASON_OTHER};
    wait_set_rule(&spin, WAIT_UNTIL_EDGES, IN_ALL);
    if (spin.start_ns < spin.end_ns)
        g_array_append_val(spins, spin);
}

static GArray *spins_new(const Workload *workload, Actor *actor)
{
    GArray *spins = g_array_new(FALSE, FALSE, sizeof(Wait));
    int64_t period_ns = sample_period_ns(workload->filter->capture);
    const Sample *first = NULL;
    FOR_EACH (const Sample, sample, actor->samples) {
        if (!workload->spinning_paths[sample->path])
            continue;
        first = first ?: sample;
        if (sample_index + 1 < actor->samples->len && workload->spinning_paths[sample[1].path] &&
            !actor_waits_in(actor, sample->time_ns, sample[1].time_ns))
            continue;
        add_spin(actor, first, sample, period_ns, spins);
        first = NULL;
    }
    return spins;
}

/* Whether the thread's last sample before that time was work, and it has not waited since. */
static bool works_until(const Workload *workload, const Actor *actor, int64_t time_ns)
{
    guint next = actor_find_sample(actor, time_ns);
    const Sample *last = next ? &g_array_index(actor->samples, Sample, next - 1) : NULL;
    return last && time_ns <= actor->end_ns && !workload->spinning_paths[last->path] &&
           !actor_waits_in(actor, last->time_ns, last->time_ns);
}

/* The capture does not say who ended a spin. It is taken as a meeting with the threads that work
 * during it: neither side passes it before the other has come. Returns whether there are any. */
static bool add_meeting(Workload *workload, int spinner, const Wait *spin, const GArray *partners)
{
    guint edge_count = workload->edges->len;
    FOR_EACH (const int, index, partners) {
        const Actor *partner = workload_actor(workload, *index);
        int64_t middle_ns = spin->start_ns + (spin->end_ns - spin->start_ns) / 2;
        if (*index == spinner || actor_waits_in(partner, middle_ns, middle_ns) ||
            !works_until(workload, partner, middle_ns))
            continue;
        Moment met = {*index, spin->end_ns};
        workload_add_edge(workload, (Edge){met, {spinner, spin->end_ns}, IN_ALL, 0});
        workload_add_edge(workload,
                          (Edge){{spinner, spin->start_ns}, met, IN_LIKELY | IN_TIGHT, 0});
    }
    return workload->edges->len > edge_count;
}

/* Threads that spin mostly wait for one another. If only one spins, any busy thread may be its
 * partner. */
static GArray *partners_new(const Workload *workload, const GPtrArray *all_spins)
{
    GArray *partners = g_array_new(FALSE, FALSE, sizeof(int));
    for (int i = 0; i < (int)all_spins->len; i++) {
        if (((const GArray *)all_spins->pdata[i])->len > 0)
            g_array_append_val(partners, i);
    }
    if (partners->len == 1) {
        g_array_set_size(partners, 0);
        for (int i = 0; i < (int)workload->actors->len; i++) {
            if (workload_actor(workload, i)->run_ns > workload->length_ns / 20)
                g_array_append_val(partners, i);
        }
    }
    return partners;
}

void workload_find_spins(Workload *workload)
{
    find_spinning_paths(workload);
    g_autoptr(GPtrArray) all_spins = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    FOR_EACH (Actor, actor, workload->actors)
        g_ptr_array_add(all_spins, spins_new(workload, actor));
    g_autoptr(GArray) partners = partners_new(workload, all_spins);
    for (guint i = 0; i < all_spins->len; i++) {
        GArray *spins = all_spins->pdata[i];
        guint count = 0;
        FOR_EACH (const Wait, spin, spins) {
            if (add_meeting(workload, (int)i, spin, partners))
                g_array_index(spins, Wait, count++) = *spin;
        }
        g_array_set_size(spins, count);
    }
    FOR_EACH (Actor, actor, workload->actors)
        actor_insert_waits(actor, all_spins->pdata[actor_index]);
}
