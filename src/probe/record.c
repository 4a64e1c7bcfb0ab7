/* Records calls and pauses for the slow paths, in whichever form the capture has. */
#include <sys/mman.h>

#include "probe/steps.h"

/* The ring keeps room for the exit of every open call, and beyond that for some other records. */
#define SPARE_WORDS 1024
#define NOTE_ROOM_WORDS (PROBE_RING_WORDS - PROBE_DEPTH_LIMIT - SPARE_WORDS)
#define CALL_ROOM_WORDS (NOTE_ROOM_WORDS - SPARE_WORDS)

#define LEAST_TOUCH_WORDS 512
#define MOST_TOUCH_WORDS 32768

static uint64_t used_words(const ProbeSeat *seat)
{
    return LOAD(seat->head) - LOAD(seat->tail);
}

static bool may_note(const Pause *pause)
{
    return pause->form == PROBE_STREAMS && used_words(pause->seat) < NOTE_ROOM_WORDS;
}

/* Takes the page faults of a ring's first lap ahead of time, in steps that grow. */
static void touch_ring(ProbeSeat *seat)
{
    uint64_t touched = LOAD(seat->touched_words);
    if (touched >= PROBE_RING_WORDS || LOAD(seat->head) + LEAST_TOUCH_WORDS / 2 < touched)
        return;
    uint64_t step = touched < MOST_TOUCH_WORDS ? touched : MOST_TOUCH_WORDS;
    step = step ? step : LEAST_TOUCH_WORDS;
    SYSTEM_CALL(madvise, (long)&seat->words[touched], step * 8, MADV_POPULATE_WRITE);
    seat->touched_words = touched + step;
}

static bool make_room(ProbeSeat *seat)
{
    touch_ring(seat);
    unsigned round = 0;
    while (used_words(seat) >= CALL_ROOM_WORDS) {
        if (!await_recorder(&round))
            return false;
    }
    uint64_t limit = LOAD(seat->tail) + CALL_ROOM_WORDS;
    uint64_t touched = seat->touched_words;
    seat->limit = touched < PROBE_RING_WORDS && touched < limit ? touched : limit;
    return true;
}

static void note_counters(const Pause *pause, ProbeKind kind)
{
    CounterValues counts;
    if (!probe_live.memory->counter_count || !may_note(pause) ||
        !counters_read(pause->seat, &counts))
        return;
    for (uint32_t index = 0; index < counts.count; index++)
        stream_append(pause->seat,
                      counts.values[index] << PROBE_TICKS_SHIFT | record_of(kind, index), NULL);
}

void note_fiber(const Pause *pause, uint64_t slot)
{
    if (may_note(pause))
        stream_append(pause->seat,
                      slot / 8 << PROBE_TICKS_SHIFT | record_of(PROBE_REBASE, PROBE_FIBER), NULL);
}

static int64_t own_ticks(const ProbeSeat *seat)
{
    return (int64_t)clock_ticks() - LOAD(seat->paused_ticks);
}

Pause pause_begin(ProbeSeat *seat, ProbeForm form)
{
    Pause pause = {seat, form, own_ticks(seat)};
    if (probe_live.memory->counter_count) {
        note_counters(&pause, PROBE_CHARGE);
        make_room(seat);
    }
    return pause;
}

void pause_lap(Pause *pause)
{
    int64_t ticks = own_ticks(pause->seat) - pause->since_ticks;
    if (ticks <= 0)
        return;
    uint32_t number = probe_pause_number(ticks);
    ADD_TO(pause->seat->paused_ticks,
           pause->form == PROBE_TREE ? ticks : probe_pause_ticks(number));
    if (may_note(pause))
        stream_append(pause->seat, record_of(PROBE_PAUSE, number), clock_ticks);
}

void pause_end(Pause *pause)
{
    note_counters(pause, PROBE_REBASE);
    pause_lap(pause);
}

ProbeCall *call_innermost(ProbeSeat *seat)
{
    ProbeCall *call = &seat->calls[LOAD(seat->depth)];
    while (call > seat->calls && !call->slot)
        call--;
    return call;
}

bool call_prepare(const Pause *pause, uint32_t number, ProbeCall *call)
{
    ProbeSeat *seat = pause->seat;
    uint32_t depth = LOAD(seat->depth);
    if (depth >= PROBE_DEPTH_LIMIT)
        return false;
    touch(&seat->calls[depth + 1]);
    call->number = number;
    if (pause->form == PROBE_TREE) {
        call->node = tree_find_or_add(seat, call_innermost(seat)->node, number,
                                      LOAD(*probe_thread.cpu_address));
        call->histogram = probe_live.memory->nodes[call->node].histogram;
        return call->node;
    }
    if (!make_room(seat))
        return false;
    uint32_t cpu = LOAD(*probe_thread.cpu_address);
    if (cpu != seat->cpu) {
        seat->cpu = cpu;
        stream_append(seat, record_of(PROBE_CPU, cpu & PROBE_NUMBER_MASK), clock_ticks);
    }
    return true;
}

void call_open(const Pause *pause, const ProbeCall *call, ProbeKind kind)
{
    ProbeSeat *seat = pause->seat;
    uint32_t depth = LOAD(seat->depth);
    if (depth >= PROBE_DEPTH_LIMIT)
        return;
    ProbeCall *opened = call_reserve(seat, depth, call->number);
    if (pause->form == PROBE_TREE) {
        opened->node = call->node;
        opened->histogram = kind == PROBE_ENTER ? call->histogram : 0;
        ADD_TO(probe_live.memory->nodes[call->node].calls, kind == PROBE_ENTER);
        opened->start_ticks = own_ticks(seat);
    } else {
        stream_append(seat, record_of(kind, call->number), clock_ticks);
    }
    STORE(opened->slot, call->slot);
}

static uint32_t count_whole_calls(const ProbeSeat *seat, uint32_t depth)
{
    uint32_t count = 0;
    for (; depth > 0; depth--)
        count += seat->calls[depth].slot != 0;
    return count;
}

void call_close(const Pause *pause, bool is_suspended)
{
    ProbeSeat *seat = pause->seat;
    uint32_t depth = LOAD(seat->depth);
    if (depth == 0)
        return;
    ProbeCall *call = &seat->calls[depth];
    bool is_whole = call->slot;
    call->slot = 0;
    in_order();
    if (pause->form == PROBE_TREE && is_whole) {
        call->histogram = is_suspended ? 0 : call->histogram;
        tree_add_time(probe_live.memory, call, own_ticks(seat) - call->start_ticks);
    } else if (pause->form == PROBE_STREAMS) {
        /* A handler jumped out of the probe, before or after it had made this call's record. */
        uint32_t record = is_whole ? record_of(PROBE_EXIT, is_suspended)
                                   : record_of(PROBE_DEPTH, count_whole_calls(seat, depth));
        stream_append(seat, record, clock_ticks);
    }
    STORE(seat->depth, depth - 1);
}
