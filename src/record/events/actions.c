#include "record/events/actions.h"

#include "builder/tasks.h"
#include "record/events/flows.h"
#include "record/events/strings.h"
#include "record/events/unknown_stacks.h"
#include "store/streams/rows_events.h"
#include "tickscope.h"

struct MovingWork {
    const TitleContext *context;
    Misuse misuse;
    AsyncLanes *async;
    Fibers *fibers;
    Flows *flows;
    UnknownStacks *stacks;
    TitleStrings *names; /* of spans and renamed events */
    TitleStrings *logs;
    GHashTable *actors;   /* by scope base */
    uint64_t first_scope; /* lower ones began before the title joined this capture */
};

MovingWork *moving_work_new(const TitleContext *context)
{
    MovingWork *work = g_new0(MovingWork, 1);
    work->context = work->misuse.context = context;
    work->async = async_lanes_new(&work->misuse);
    work->fibers = fibers_new(&work->misuse, work->async);
    work->flows = flows_new(&work->misuse);
    work->stacks = unknown_stacks_new();
    work->names = title_strings_new();
    work->logs = title_strings_new();
    work->actors = id_hash_table_new();
    work->first_scope = UINT64_MAX;
    return work;
}

void moving_work_finish(MovingWork *work, int64_t end_ns, bool has_title_ended)
{
    flows_finish(work->flows, end_ns, has_title_ended);
    fibers_finish(work->fibers, end_ns);
    async_lanes_finish(work->async, end_ns, has_title_ended);
    misuse_store(&work->misuse);
    unknown_stacks_free(work->stacks);
    title_strings_free(work->names);
    title_strings_free(work->logs);
    g_hash_table_unref(work->actors);
    g_free(work);
}

Misuse *moving_work_misuse(MovingWork *work)
{
    return &work->misuse;
}

void actor_init(Actor *actor, MovingWork *work, int64_t thread_id)
{
    *actor = (Actor){.work = work, .current = &actor->own};
    nesting_init(&actor->own, title_context_writer(work->context), thread_id, work->async);
    actor->own.thread_id = thread_id;
}

/* Does nothing outside a fiber. */
static void leave_fiber(Actor *actor, int64_t time_ns, int64_t off_core_ns)
{
    if (actor->fiber)
        fibers_leave(actor->work->fibers, g_steal_pointer(&actor->fiber), time_ns, off_core_ns);
    actor->current = &actor->own;
    actor->off_core_offset_ns = 0;
}

void actor_finish(Actor *actor, int64_t time_ns, int64_t off_core_ns, bool has_exited)
{
    leave_fiber(actor, time_ns, off_core_ns);
    if (has_exited)
        nesting_release_scopes(&actor->own, time_ns);
    nesting_finish(&actor->own, time_ns, off_core_ns);
    g_hash_table_remove(actor->work->actors, &actor->scope_base);
}

static void enter_fiber(Actor *actor, const TitleAction *action, int64_t time_ns,
                        int64_t off_core_ns)
{
    leave_fiber(actor, time_ns, off_core_ns);
    actor->fiber = fibers_enter(actor->work->fibers, action->subject, action->name,
                                actor->own.thread_id, time_ns, off_core_ns);
    actor->current = fiber_nesting(actor->fiber);
    actor->off_core_offset_ns = fiber_off_core_offset_ns(actor->fiber);
}

/* For a scope that is neither on the actor's current lane nor on an async one. */
static Nesting *find_elsewhere(MovingWork *work, uint64_t scope)
{
    uint64_t base = scope - scope % TITLE_SCOPE_STEP;
    Actor *origin = g_hash_table_lookup(work->actors, &base);
    if (origin && event_lane_find(origin->own.events, scope) >= 0)
        return &origin->own;
    return scope < work->first_scope ? NULL : fibers_find_scope(work->fibers, scope);
}

bool actor_end_scope(Actor *actor, uint64_t scope, bool is_off_stack, int64_t time_ns,
                     int64_t off_core_ns)
{
    MovingWork *work = actor->work;
    if (scope < TITLE_SCOPE_STEP)
        return false;
    Nesting *nesting = actor->current;
    int depth = event_lane_find(nesting->events, scope);
    /* Of two events that cross, the one that can be suspended is to move. */
    if (depth >= 0 && (depth == nesting_innermost(nesting) || !is_off_stack || actor->fiber)) {
        nesting_end_at(nesting, depth,
                       (Ending){time_ns, off_core_ns + actor->off_core_offset_ns, false});
        return true;
    }
    if (depth < 0 && async_end_event(work->async, scope, time_ns, false))
        return true;
    if (depth < 0 && !(nesting = find_elsewhere(work, scope)))
        return scope < work->first_scope || work->misuse.has_gap;
    nesting_move_scope(nesting, event_lane_find(nesting->events, scope));
    return async_end_event(work->async, scope, time_ns, false);
}

void actor_take_gap(Actor *actor, int64_t time_ns, int64_t off_core_ns)
{
    MovingWork *work = actor->work;
    work->misuse.has_gap = true;
    for (uint64_t scope; (scope = unknown_stacks_end_latest(work->stacks, actor->own.thread_id));) {
        int depth = event_lane_find(actor->own.events, scope);
        if (depth >= 0)
            nesting_end_at(&actor->own, depth, (Ending){time_ns, off_core_ns, true});
        else
            async_end_event(work->async, scope, time_ns, true);
    }
    leave_fiber(actor, time_ns, off_core_ns);
}

bool actor_end_on_unknown_stack(Actor *actor, int64_t time_ns, int64_t off_core_ns)
{
    uint64_t scope = unknown_stacks_end_unswitched(actor->work->stacks, actor->own.thread_id);
    return actor_end_scope(actor, scope, true, time_ns, off_core_ns);
}

/* The row of an open event, or NULL. */
static EventRow *find_event(const Actor *actor, uint64_t scope)
{
    EventLane *lane = actor->current->events;
    if (scope < TITLE_SCOPE_STEP) {
        int depth = nesting_innermost(actor->current);
        return depth >= 0 ? event_lane_open_row(lane, depth) : NULL;
    }
    if (event_lane_find(lane, scope) < 0) {
        if ((lane = async_find_event(actor->work->async, scope)))
            return event_lane_open_row(lane, 0);
        const Nesting *nesting = find_elsewhere(actor->work, scope);
        lane = nesting ? nesting->events : NULL;
    }
    return lane ? event_lane_open_row(lane, event_lane_find(lane, scope)) : NULL;
}

static int64_t store_site(const MovingWork *work, TitleSite *site)
{
    if (!site->stored_id || site->stored_epoch != writer_epoch(title_context_writer(work->context)))
        title_names_store_site(work->context->names, site);
    return site->stored_id;
}

/* The site of a name. `*number` gets its one argument. */
static int64_t store_name(const MovingWork *work, TitleStrings *strings, const char *name,
                          uint32_t color, int64_t *number)
{
    return store_site(work, title_strings_site(strings, name ?: "(null)", color, number));
}

static void add_argument(Writer *writer, const EventRow *event, const TitleAction *action)
{
    EventArgumentRow row = {.span = {event->span.lane, event->span.start_ns, 0},
                            .event_id = event->id,
                            .key = action->name ?: "(null)"};
    if (action->detail == TICKSCOPE_TYPE_UTF8) {
        row.type = VALUE_TEXT;
        row.text = action->text ?: "(null)";
    } else if (action->detail == TICKSCOPE_TYPE_DOUBLE) {
        row.type = VALUE_REAL;
        memcpy(&row.real, &action->value, sizeof row.real);
    } else {
        row.integer = (int64_t)action->value;
    }
    writer_add(writer, STREAM_EVENT_ARGUMENTS, &row);
}

/* Storing a site writes no event, so the event's row stays where it is meanwhile. */
static void amend_event(const Actor *actor, const TitleAction *action, int64_t time_ns)
{
    MovingWork *work = actor->work;
    TitleNames *names = work->context->names;
    EventRow *event = find_event(actor, action->subject);
    if (!event) {
        if (misuse_has_seen_all(&work->misuse))
            misuse_note(&work->misuse, MISUSE_ARGUMENT_WITHOUT_EVENT, 0, time_ns);
    } else if (action->kind == ACTION_ARGUMENT) {
        add_argument(title_context_writer(work->context), event, action);
    } else if (action->kind == ACTION_COLOR) {
        event->site_id = title_names_recolor(names, event->site_id, action->detail);
    } else {
        event->site_id =
            store_name(work, work->names, action->name, title_names_color(names, event->site_id),
                       &event->first_argument);
        event->more_arguments = NULL;
    }
}

static void add_log(const Actor *actor, const TitleAction *action, int64_t time_ns)
{
    const MovingWork *work = actor->work;
    MarkerRow row = {.span = {actor->own.thread_id, time_ns, 0},
                     .is_log = true,
                     .level = (int32_t)action->detail};
    row.site_id =
        store_name(work, work->logs, action->name, (uint32_t)action->value, &row.first_argument);
    writer_add(title_context_writer(work->context), STREAM_MARKERS, &row);
}

static void begin_span(const MovingWork *work, const TitleAction *action, int64_t time_ns)
{
    int64_t number;
    int64_t site_id = store_name(work, work->names, action->name, action->detail, &number);
    async_begin_span(work->async, action->subject, time_ns, site_id, number);
}

static FlowEnd flow_end(const Actor *actor, int64_t time_ns)
{
    const EventRow *event = find_event(actor, TICKSCOPE_INNERMOST);
    return (FlowEnd){actor->current->lane_id, time_ns, event ? event->id : 0};
}

static void set_scope_base(Actor *actor, uint64_t base)
{
    MovingWork *work = actor->work;
    g_hash_table_remove(work->actors, &actor->scope_base);
    actor->scope_base = base;
    g_hash_table_replace(work->actors, &actor->scope_base, actor);
    work->first_scope = MIN(work->first_scope, base);
}

bool actor_take_action(Actor *actor, const TitleAction *action, int64_t time_ns,
                       int64_t off_core_ns)
{
    MovingWork *work = actor->work;
    switch (action->kind) {
    case ACTION_SCOPE_BASE:
        set_scope_base(actor, action->subject);
        break;
    case ACTION_LOG:
        add_log(actor, action, time_ns);
        break;
    case ACTION_NAME:
    case ACTION_COLOR:
    case ACTION_ARGUMENT:
        amend_event(actor, action, time_ns);
        break;
    case ACTION_FIBER_ENTER:
        enter_fiber(actor, action, time_ns, off_core_ns);
        break;
    case ACTION_FIBER_LEAVE:
        if (!actor->fiber && misuse_has_seen_all(&work->misuse))
            misuse_note(&work->misuse, MISUSE_FIBER_NEVER_ENTERED, 0, time_ns);
        leave_fiber(actor, time_ns, off_core_ns);
        break;
    case ACTION_SPAN_BEGIN:
        begin_span(work, action, time_ns);
        break;
    case ACTION_SPAN_END:
        async_end_span(work->async, action->subject, time_ns);
        break;
    case ACTION_FLOW_OUT:
        flows_take_out(work->flows, action->subject, flow_end(actor, time_ns));
        break;
    case ACTION_FLOW_IN:
        flows_take_in(work->flows, action->subject, flow_end(actor, time_ns));
        break;
    case ACTION_BEGUN_ON_STACK:
        unknown_stacks_begin(work->stacks, action->detail, action->subject, actor->own.thread_id);
        break;
    case ACTION_END_ON_STACK:
        return actor_end_scope(
                   actor, unknown_stacks_end(work->stacks, action->detail, actor->own.thread_id),
                   true, time_ns, off_core_ns) ||
               work->misuse.has_gap;
    default:
        break;
    }
    return true;
}
