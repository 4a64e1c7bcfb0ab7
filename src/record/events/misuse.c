#include "record/events/misuse.h"

#include <inttypes.h>

#define NAMED_LIMIT 3 /* for each kind, in each title */

static const struct {
    const char *source;
    const char *noun; /* NULL if it has no id */
    const char *rest;
} kinds[MISUSE_KIND_COUNT] = {
    {"span begun twice", "span",
     "was begun while it was open, which cut the first short; give each open span its own id"},
    {"span ended twice", "span", "was ended twice; the second tickscope_span_end was ignored"},
    {"span never begun", "span", "was ended but never begun; check its tickscope_span_begin"},
    {"span never ended", "span", "was never ended, and is truncated; check its tickscope_span_end"},
    {"flow begun twice", "flow",
     "went out twice before it came in, and only the second has an arrow; give each its own id"},
    {"flow ended twice", "flow", "came in twice; the second tickscope_flow_in was ignored"},
    {"flow never begun", "flow", "came in but never went out; check its tickscope_flow_out"},
    {"flow never ended", "flow", "went out but never came in; check its tickscope_flow_in"},
    {"fiber entered twice", "fiber",
     "was entered while another thread ran it; call tickscope_fiber_leave before the switch"},
    {.source = "fiber never entered"},
    {.source = "event never ended"},
    {.source = "argument without event"}};

void misuse_note(Misuse *misuse, MisuseKind kind, uint64_t id, int64_t time_ns)
{
    LossRow *tally = &misuse->tallies[kind];
    tally->source = kinds[kind].source;
    tally_loss(tally, tally->count ? MAX(time_ns, span_end_ns(&tally->span)) : time_ns);
    if (!kinds[kind].noun || misuse->named_counts[kind] == NAMED_LIMIT)
        return;
    misuse->named_counts[kind]++;
    builder_warn(misuse->context->session->builder,
                 "in process %ld, %s %" PRIu64 " (0x%" PRIx64 ") %s",
                 misuse->context->process->row.pid, kinds[kind].noun, id, id, kinds[kind].rest);
}

void misuse_store(Misuse *misuse)
{
    for (int kind = 0; kind < MISUSE_KIND_COUNT; kind++)
        builder_lose_tally(misuse->context->session->builder, &misuse->tallies[kind]);
}
