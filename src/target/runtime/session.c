#include "target/runtime/session.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "target/runtime/buffer.h"
#include "target/runtime/process.h"
#include "target/runtime/rendezvous.h"

#define NO_GENERATION UINT64_MAX
#define REMEMBERED_TOKENS (2 * RECORDER_LIMIT)

static const uint64_t silence;

TickscopeGate tickscope_gate = {.word = &silence};
Session session = {.doorbell = &silence, .generation = NO_GENERATION, .epoch = 1};

typedef struct Tokens {
    uint64_t items[REMEMBERED_TOKENS];
    unsigned next;
} Tokens;

static struct {
    bool is_off;
    bool is_prepared;
    bool may_use_tsc;
    TitleRelation
        relation; /* unless none, the session was offered to one recorder, which wants it */
    TitleListing launcher;  /* from the environment */
    TitleListing inherited; /* the recorder that the parent had at the fork */
    TitleListing offers[RECORDER_LIMIT];
    Tokens answered; /* recorders that have declined this process, or finished with it */
    Tokens told;     /* those that know that another has it */
} state;

static bool tokens_have(const Tokens *tokens, uint64_t token)
{
    for (int index = 0; index < REMEMBERED_TOKENS; index++) {
        if (tokens->items[index] == token)
            return true;
    }
    return false;
}

static void tokens_add(Tokens *tokens, uint64_t token)
{
    if (!tokens_have(tokens, token))
        tokens->items[tokens->next++ % REMEMBERED_TOKENS] = token;
}

static bool kernel_uses_tsc(void)
{
    char name[8];
    int fd = open("/sys/devices/system/clocksource/clocksource0/current_clocksource",
                  O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool uses_tsc = read(fd, name, sizeof name) == 4 && memcmp(name, "tsc\n", 4) == 0;
    close(fd);
    return uses_tsc;
}

static uint64_t owner_token(const TitleHeader *header)
{
    return __atomic_load_n(&header->claim.owner, __ATOMIC_ACQUIRE);
}

bool session_is_spent(const TitleHeader *header)
{
    return owner_token(header) == TITLE_OWNER_CLOSED ||
           __atomic_load_n(&header->claim.declined_count, __ATOMIC_RELAXED) >=
               __atomic_load_n(&session.offer_count, __ATOMIC_RELAXED);
}

/* The recorder that has claimed the session or is sure to; or NULL. */
static const TitleListing *keeper(void)
{
    if (!session.header || session_is_spent(session.header))
        return NULL;
    uint64_t owner = owner_token(session.header);
    for (uint32_t index = 0; index < session.offer_count; index++) {
        if (state.relation || state.offers[index].token == owner)
            return &state.offers[index];
    }
    return NULL;
}

bool session_is_wanted(void)
{
    return keeper() != NULL;
}

bool session_keeper_yields(void)
{
    uint64_t wants = __atomic_load_n(&session.header->wants, __ATOMIC_RELAXED);
    return wants & TITLE_WANTS_KNOWN ? wants & TITLE_OWNER_YIELDS : !state.relation;
}

static void leave(bool is_parents)
{
    __atomic_store_n(&session.epoch, session.epoch + 1, __ATOMIC_RELAXED);
    /* Cleared first, so that a fork from another thread does not retire it a second time. */
    __atomic_store_n(&session.header, NULL, __ATOMIC_SEQ_CST);
    if (!process_is_sandboxed())
        buffer_retire(is_parents);
}

static TitleHello make_hello(TitleHelloKind kind, uint32_t detail)
{
    return (TitleHello){.magic = TITLE_MAGIC,
                        .version = TITLE_PROTOCOL_VERSION,
                        .kind = kind,
                        .clock = session.clock,
                        .detail = detail,
                        .ticks = title_ticks(session.clock)};
}

static void offer(const Recorder *const *recorders, int count)
{
    uint32_t size_mb = 0;
    for (int index = 0; index < count; index++) {
        uint32_t asked_mb = recorders[index]->listing.memory_mb;
        asked_mb =
            asked_mb && asked_mb <= TITLE_MEMORY_LIMIT_MB ? asked_mb : TITLE_MEMORY_DEFAULT_MB;
        size_mb = asked_mb > size_mb ? asked_mb : size_mb;
    }
    TitleHeader *header = NULL;
    size_t size_bytes = (size_t)size_mb << 20;
    int fd = buffer_create(size_bytes, &header);
    TitleHello hello = fd < 0 ? make_hello(TITLE_HELLO_FAILED, errno)
                              : make_hello(TITLE_HELLO_OFFER, state.relation);
    uint32_t offer_count = 0;
    for (int index = 0; index < count; index++) {
        if (recorder_greet(recorders[index], &hello, fd))
            state.offers[offer_count++] = recorders[index]->listing;
    }
    if (fd < 0)
        return;
    close(fd);
    __atomic_store_n(&session.offer_count, offer_count, __ATOMIC_RELAXED);
    __atomic_store_n(&session.epoch, session.epoch + 1, __ATOMIC_RELAXED);
    session.block_count = size_bytes / TITLE_BLOCK_BYTES;
    session.header = header;
    if (offer_count == 0)
        leave(false);
}

static bool is_candidate(const Recorder *recorder)
{
    return recorder->fd >= 0 && !tokens_have(&state.answered, recorder->listing.token);
}

static TitleRelation relation_to(const Recorder *recorder)
{
    if (recorder->listing.token == state.launcher.token)
        return TITLE_RELATION_LAUNCHED;
    if (recorder->listing.token == state.inherited.token)
        return TITLE_RELATION_FORKED;
    return recorder_names_this_process(recorder) ? TITLE_RELATION_NAMED : TITLE_RELATION_NONE;
}

static void join(const Recorders *recorders)
{
    const Recorder *candidates[RECORDER_LIMIT];
    int count = 0;
    state.relation = TITLE_RELATION_NONE;
    for (int index = 0; index < recorders->count && !state.relation; index++) {
        const Recorder *recorder = &recorders->items[index];
        if (!is_candidate(recorder))
            continue;
        state.relation = relation_to(recorder);
        if (state.relation)
            count = 0;
        candidates[count++] = recorder;
    }
    if (count == 0)
        return;
    if (state.may_use_tsc && kernel_uses_tsc())
        __atomic_store_n(&session.clock, TITLE_CLOCK_TSC, __ATOMIC_RELAXED);
    state.may_use_tsc = false; /* the choice stands for the life of the program */
    offer(candidates, count);
}

static bool is_alive(const TitleListing *listing)
{
    Recorder recorder;
    bool alive = recorder_connect(&recorder, listing);
    recorder_disconnect(&recorder);
    return alive;
}

static bool was_offered(uint64_t token)
{
    for (uint32_t index = 0; index < session.offer_count; index++) {
        if (state.offers[index].token == token)
            return true;
    }
    return false;
}

static bool is_named_by_newcomer(const Recorders *recorders)
{
    for (int index = 0; index < recorders->count; index++) {
        const Recorder *recorder = &recorders->items[index];
        if (is_candidate(recorder) && !was_offered(recorder->listing.token) &&
            recorder_names_this_process(recorder))
            return true;
    }
    return false;
}

static bool should_stay(const Recorders *recorders)
{
    const TitleListing *listing = keeper();
    /* A keeper that is stopped cannot yield by itself. */
    if (listing)
        return is_alive(listing) && !(session_keeper_yields() && is_named_by_newcomer(recorders));
    if (session_is_spent(session.header)) {
        bool closed = owner_token(session.header) == TITLE_OWNER_CLOSED;
        for (uint32_t index = 0; index < session.offer_count && !closed; index++)
            tokens_add(&state.answered, state.offers[index].token);
        return false;
    }
    /* Nobody has claimed it yet. A newcomer must not wait on a recorder that may be stopped. */
    bool awaited = false;
    for (int index = 0; index < recorders->count; index++) {
        const Recorder *recorder = &recorders->items[index];
        if (was_offered(recorder->listing.token))
            awaited = true;
        else if (is_candidate(recorder))
            return false;
    }
    return awaited;
}

static void tell_the_others(const Recorders *recorders)
{
    const TitleListing *listing = keeper();
    if (!listing)
        return;
    uint32_t pid = session.header->claim.owner_pid;
    for (int index = 0; index < recorders->count; index++) {
        const Recorder *recorder = &recorders->items[index];
        if (recorder->listing.token == listing->token && recorder->pid)
            pid = recorder->pid;
    }
    TitleHello hello = make_hello(TITLE_HELLO_TAKEN, pid);
    for (int index = 0; index < recorders->count; index++) {
        const Recorder *recorder = &recorders->items[index];
        uint64_t token = recorder->listing.token;
        if (!was_offered(token) && is_candidate(recorder) && !tokens_have(&state.told, token) &&
            recorder_greet(recorder, &hello, -1))
            tokens_add(&state.told, token);
    }
}

static void forget_parent(void)
{
    const TitleListing *listing = keeper();
    if (listing && !session_keeper_yields())
        state.inherited = *listing;
    if (session.header)
        leave(true);
    state.told = (Tokens){0};
}

static void prepare(void)
{
    const uint64_t *doorbell = doorbell_map();
    if (!doorbell)
        return;
    state.is_prepared = true;
    __atomic_store_n(&session.doorbell, doorbell, __ATOMIC_RELEASE);
    __atomic_store_n(&tickscope_gate.word, doorbell, __ATOMIC_RELEASE);
}

static void settle_on(uint64_t generation)
{
    __atomic_store_n(&tickscope_gate.closed, session.header ? NO_GENERATION : generation,
                     __ATOMIC_RELAXED);
    __atomic_store_n(&session.generation, generation, __ATOMIC_RELEASE);
}

/* Without system calls a process can stay in its session, but can join no other. */
static void update_in_sandbox(void)
{
    uint64_t generation = __atomic_load_n(session.doorbell, __ATOMIC_ACQUIRE);
    if (session.header && session_is_spent(session.header))
        leave(false);
    if (!session.header) {
        __atomic_store_n(&tickscope_gate.word, &silence, __ATOMIC_RELAXED);
        generation = silence;
    }
    settle_on(generation);
}

void session_abandon(void)
{
    if (session.header)
        leave(false);
}

void session_update(bool force)
{
    if (process_take_forked()) {
        forget_parent();
        force = true;
    }
    if (state.is_off || (!force && session_is_fresh()))
        return;
    if (process_is_sandboxed()) {
        update_in_sandbox();
        return;
    }
    if (!state.is_prepared)
        prepare();

    /* Read first: a recorder that the search misses has yet to ring. */
    uint64_t generation = __atomic_load_n(session.doorbell, __ATOMIC_ACQUIRE);
    static Recorders recorders; /* off the stack, which may be a fiber's */
    bool inherits = state.inherited.token && is_alive(&state.inherited);
    recorders_find(&recorders, inherits ? &state.inherited : &state.launcher);
    if (session.header && !should_stay(&recorders))
        leave(false);
    if (!session.header)
        join(&recorders);
    tell_the_others(&recorders);
    recorders_disconnect(&recorders);
    settle_on(generation);
}

void session_start(void)
{
    const char *launcher = secure_getenv(TITLE_VARIABLE);
    const char *clock = secure_getenv("TICKSCOPE_CLOCK");
    state.is_off = launcher && strcmp(launcher, "off") == 0;
    state.launcher.token = launcher ? token_parse(launcher) : 0;
    state.may_use_tsc = !clock || strcmp(clock, "monotonic") != 0;
    if (!state.is_off)
        __atomic_store_n(&tickscope_gate.closed, NO_GENERATION, __ATOMIC_RELEASE);
}
