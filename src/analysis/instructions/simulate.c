/* Runs a trace through the cache model. What every run of a block costs alike is only counted here,
 * and is multiplied out when the block's caller changes, or at the end. */
#include "analysis/instructions/call_stack.h"
#include "analysis/query/id_map.h"
#include "symbols/binary/ranges.h"

#define LINE_MASK (CACHE_LINE_BYTES - 1)
#define FETCH_LIMIT (BLOCK_INSTRUCTION_LIMIT + 1)
#define STRING_LIMIT_BYTES (UINT64_C(1) << 34)
#define BLOCKS_BETWEEN_CHECKS (1 << 16)

typedef struct Operand {
    DataSpan span; /* that its last access was in */
    int64_t count; /* of its accesses there */
    TraceSite *site;
    TraceCost cost;
} Operand;

typedef struct Fetch {
    uint64_t line;
    TraceSite *site;
} Fetch;

typedef struct Plan {
    int64_t function_id;
    TraceNode *node;
    int64_t runs; /* under that node */
    int64_t taken_count;
    size_t fetch_count;
    Fetch *fetches;
    Operand *operands;
    bool is_stub;
    int64_t all_runs;
    TraceCosts each_run;
    const TraceBlock *block;
    TraceSite **sites;
} Plan;

/* A line in the L1 data cache, and who is charged for it. */
typedef struct Resident {
    uint64_t used; /* a bit for each byte */
    TraceSite *site;
    TraceCosts *data;
} Resident;

typedef struct Simulation {
    Cache caches[CACHE_LEVEL_COUNT];
    Resident *residents;
    TraceNode *node;
    TraceStack stack;
    Capture *capture;
    TraceProfile *profile;
    DataMap *data_map;
    GHashTable *sites;
    GHashTable *pages;
    GPtrArray *plans;
} Simulation;

static TraceSite *find_site(Simulation *simulation, const CodeRow *code, int64_t seq)
{
    /* Generated code may have other bytes at the same address later. */
    guint hash = 0;
    size_t size_bytes = code->bytes ? code->bytes->size_bytes : 0;
    for (size_t i = 0; i < size_bytes; i++)
        hash = hash * 257 + code->bytes->bytes[i];
    void *key = id_key(code->frame_id, hash ^ code->address);
    TraceSite *site = g_hash_table_lookup(simulation->sites, key);
    if (site)
        return site;
    site = g_new(TraceSite, 1);
    *site =
        (TraceSite){.code_id = code->id,
                    .function_id = code_outer_location(simulation->capture, code)->function_id,
                    .first_seq = seq,
                    .class = instruction_class(size_bytes ? code->bytes->bytes : NULL, size_bytes)};
    g_hash_table_insert(simulation->sites, key, site);
    g_ptr_array_add(simulation->profile->sites, site);
    return site;
}

static void plan_instructions(Simulation *simulation, Plan *plan, int64_t seq)
{
    const BlockRow *row = &plan->block->row;
    Fetch fetches[FETCH_LIMIT];
    for (int64_t i = 0; i < row->instruction_count; i++) {
        const CodeRow *code = trace_code(simulation->capture, row, i);
        TraceSite *site = plan->sites[i] = find_site(simulation, code, seq + i);
        plan->each_run.of[COST_INSTRUCTIONS]++;
        plan->each_run.of[COST_MIX + site->class]++;
        if (i == 0)
            fetches[plan->fetch_count++] = (Fetch){(uint64_t)code->address >> LINE_SHIFT, site};
        uint64_t last_byte =
            (uint64_t)code->address + (code->bytes ? code->bytes->size_bytes : 1) - 1;
        if (last_byte >> LINE_SHIFT != fetches[plan->fetch_count - 1].line)
            fetches[plan->fetch_count++] = (Fetch){last_byte >> LINE_SHIFT, site};
    }
    plan->fetches = g_memdup2(fetches, plan->fetch_count * sizeof *fetches);
}

/* The loader's way to another module. Its first stub has no name, but jumps through a fixed slot.
 */
static bool is_stub(const TraceBlock *block, const FunctionRow *function)
{
    const BlockRow *row = &block->row;
    const OperandRow *last = row->operand_count ? &block->operands[row->operand_count - 1] : NULL;
    return strstr(function->name, "@plt") || strstr(function->name, "_dl_runtime_resolve") ||
           (row->exit == EXIT_INDIRECT_JUMP && row->instruction_count == 2 &&
            row->operand_count == 3 && !last->base && !last->index);
}

static Plan *make_plan(Simulation *simulation, const TraceBlock *block, int64_t seq)
{
    const BlockRow *row = &block->row;
    Plan *plan = g_new(Plan, 1);
    *plan = (Plan){.block = block,
                   .sites = g_new(TraceSite *, row->instruction_count),
                   .operands = g_new0(Operand, row->operand_count)};
    plan_instructions(simulation, plan, seq);
    for (int64_t i = 0; i < row->operand_count; i++) {
        const OperandRow *operand = &block->operands[i];
        plan->operands[i].site = plan->sites[operand->instruction];
        plan->operands[i].cost = operand->is_write ? COST_WRITES : COST_READS;
        plan->each_run.of[plan->operands[i].cost] += operand->kind == OPERAND_PLAIN;
    }
    if (row->instruction_count) {
        plan->function_id = plan->sites[0]->function_id;
        plan->is_stub = is_stub(block, capture_function(simulation->capture, plan->function_id));
    }
    g_ptr_array_add(simulation->plans, plan);
    return plan;
}

static void settle_runs(Plan *plan)
{
    if (plan->node)
        trace_costs_add(&plan->node->own, &plan->each_run, plan->runs);
    plan->all_runs += plan->runs;
    plan->runs = 0;
}

static void settle_accesses(const Simulation *simulation, Operand *operand)
{
    simulation->profile->data[operand->span.data_id].of[operand->cost] += operand->count;
    operand->site->costs.of[operand->cost] += operand->count;
    operand->count = 0;
}

static void settle_line(const Resident *resident)
{
    if (!resident->site)
        return;
    int used_bytes = __builtin_popcountll(resident->used);
    resident->site->costs.of[COST_USED_BYTES] += used_bytes;
    resident->data->of[COST_USED_BYTES] += used_bytes;
}

static void finish_plan(const Simulation *simulation, Plan *plan)
{
    const BlockRow *row = &plan->block->row;
    settle_runs(plan);
    for (int64_t i = 0; i < row->instruction_count; i++) {
        TraceSite *site = plan->sites[i];
        site->costs.of[COST_INSTRUCTIONS] += plan->all_runs;
        site->costs.of[COST_MIX + site->class] += plan->all_runs;
        site->costs.of[COST_TAKEN] += i == row->instruction_count - 1 ? plan->taken_count : 0;
    }
    for (int64_t i = 0; i < row->operand_count; i++)
        settle_accesses(simulation, &plan->operands[i]);
    g_free(plan->sites);
    g_free(plan->fetches);
    g_free(plan->operands);
    g_free(plan);
}

/* `data` may be NULL. */
static void charge(const Simulation *simulation, TraceSite *site, TraceCosts *data, int cost)
{
    site->costs.of[cost]++;
    simulation->node->own.of[cost]++;
    if (data)
        data->of[cost]++;
}

/* Brings a line that an L1 cache lacks through the outer ones. Returns how many of those lack it.
 */
static int miss_outer(const Simulation *simulation, uint64_t line)
{
    int count = 0;
    while (CACHE_L2 + count <= CACHE_LLC &&
           !cache_touch(&simulation->caches[CACHE_L2 + count], line, &(size_t){0}))
        count++;
    return count;
}

/* Goes on from a fetch that has missed, and returns the last that it has done. An instruction that
 * lies in two lines misses each cache once at most, as cachegrind has it. */
G_GNUC_NO_INLINE
static const Fetch *miss_code(const Simulation *simulation, const Fetch *fetch, const Fetch *end)
{
    int outer_count = miss_outer(simulation, fetch->line);
    if (fetch + 1 < end && fetch[1].site == fetch->site &&
        !cache_touch(&simulation->caches[CACHE_L1I], (++fetch)->line, &(size_t){0})) {
        int other_count = miss_outer(simulation, fetch->line);
        outer_count = MAX(outer_count, other_count);
    }
    charge(simulation, fetch->site, NULL, COST_MISSES + CACHE_L1I);
    for (int i = 0; i < outer_count; i++)
        charge(simulation, fetch->site, NULL, COST_MISSES + CACHE_L2 + i);
    return fetch;
}

static TraceCosts *data_of(const Simulation *simulation, const Operand *operand)
{
    return &simulation->profile->data[operand->span.data_id];
}

G_GNUC_NO_INLINE
static void miss_data(const Simulation *simulation, const Operand *operand, uint64_t line,
                      Resident *resident)
{
    TraceSite *site = operand->site;
    settle_line(resident);
    *resident = (Resident){0, site, data_of(simulation, operand)};
    for (int level = CACHE_L1D + miss_outer(simulation, line); level >= CACHE_L1D; level--)
        charge(simulation, site, resident->data, COST_MISSES + level);
    if (site->data_lead == 0)
        site->data_id = operand->span.data_id;
    site->data_lead += site->data_id == operand->span.data_id ? 1 : -1;
}

G_GNUC_NO_INLINE
static void miss_page(const Simulation *simulation, const Operand *operand, uint64_t page)
{
    charge(simulation, operand->site, data_of(simulation, operand), COST_MISSES + CACHE_TLB);
    if (g_hash_table_add(simulation->pages, GSIZE_TO_POINTER(page + 1)))
        g_array_append_val(simulation->profile->pages, page);
}

/* The bytes lie in one line. */
static inline void touch_line(const Simulation *simulation, const Operand *operand,
                              uint64_t address, uint64_t size_bytes)
{
    size_t place;
    if (G_UNLIKELY(!cache_touch(&simulation->caches[CACHE_TLB], address >> PAGE_SHIFT, &place)))
        miss_page(simulation, operand, address >> PAGE_SHIFT);
    if (G_UNLIKELY(!cache_touch(&simulation->caches[CACHE_L1D], address >> LINE_SHIFT, &place)))
        miss_data(simulation, operand, address >> LINE_SHIFT, &simulation->residents[place]);
    simulation->residents[place].used |= UINT64_MAX >> (64 - size_bytes) << (address & LINE_MASK);
}

G_GNUC_NO_INLINE
static void touch_lines(const Simulation *simulation, const Operand *operand, MemoryAccess access,
                        bool is_string)
{
    if (!is_string && access.size_bytes <= CACHE_LINE_BYTES)
        charge(simulation, operand->site, data_of(simulation, operand), COST_SPLITS);
    for (uint64_t left = MIN(access.size_bytes, STRING_LIMIT_BYTES), part; left; left -= part) {
        part = MIN(left, CACHE_LINE_BYTES - (access.address & LINE_MASK));
        touch_line(simulation, operand, access.address, part);
        access.address += part;
    }
}

static inline void touch(const Simulation *simulation, Operand *operand, MemoryAccess access,
                         bool is_string)
{
    if (G_UNLIKELY(access.address - operand->span.start >= operand->span.size_bytes)) {
        settle_accesses(simulation, operand);
        operand->span = data_map_find(simulation->data_map, access.address);
    }
    operand->count++;
    if (G_LIKELY(access.size_bytes <= CACHE_LINE_BYTES - (access.address & LINE_MASK)))
        touch_line(simulation, operand, access.address, access.size_bytes);
    else
        touch_lines(simulation, operand, access, is_string);
}

G_GNUC_NO_INLINE
static void touch_several(const Simulation *simulation, Operand *operand, const OperandRow *row,
                          const uint64_t *values)
{
    MemoryAccess accesses[OPERAND_ACCESS_LIMIT];
    size_t count = operand_accesses(row, values, accesses);
    simulation->node->own.of[operand->cost] += (int64_t)count;
    for (size_t i = 0; i < count; i++)
        touch(simulation, operand, accesses[i], row->kind == OPERAND_STRING);
}

static inline void run_block(Simulation *simulation, const TraceBlock *block, Plan *plan)
{
    if (plan->function_id != simulation->stack.function_id)
        trace_stack_enter(&simulation->stack, plan->function_id, plan->is_stub);
    simulation->node = simulation->stack.top->node;
    if (G_UNLIKELY(plan->node != simulation->node)) {
        settle_runs(plan);
        plan->node = simulation->node;
    }
    plan->runs++;

    for (const Fetch *fetch = plan->fetches, *end = fetch + plan->fetch_count; fetch < end; fetch++)
        if (G_UNLIKELY(!cache_touch(&simulation->caches[CACHE_L1I], fetch->line, &(size_t){0})))
            fetch = miss_code(simulation, fetch, end);

    const uint64_t *values = block->memory.values;
    for (int64_t i = 0, count = block->row.operand_count; i < count; i++) {
        const OperandRow *row = &block->operands[i];
        if (G_LIKELY(row->kind == OPERAND_PLAIN))
            touch(simulation, &plan->operands[i],
                  (MemoryAccess){operand_address(row, values), row->size_bytes}, false);
        else
            touch_several(simulation, &plan->operands[i], row, values);
    }
}

static void run(Simulation *simulation, TraceReader *reader, const Filter *filter)
{
    uint32_t count = 0;
    for (TraceBlock *block; (block = trace_reader_next(reader));) {
        if (G_UNLIKELY(!block->note))
            block->note = make_plan(simulation, block, reader->seq);
        Plan *plan = block->note;
        const BlockRow *row = &block->row;
        if (G_LIKELY(row->instruction_count))
            run_block(simulation, block, plan);
        plan->taken_count += reader->taken;
        if (row->exit >= EXIT_CALL)
            trace_stack_exit(&simulation->stack, row->exit,
                             block->memory.values[row->stack_value] + row->stack_offset);
        if (++count % BLOCKS_BETWEEN_CHECKS == 0 && filter_cancelled(filter))
            return;
    }
}

void trace_simulate(const Filter *filter, TraceProfile *profile)
{
    g_autoptr(TraceReader) reader = trace_reader_new(filter->capture, 0);
    g_autoptr(DataMap) data_map = data_map_new(filter->capture);
    g_autoptr(GHashTable) sites = id_map_new(NULL), pages = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) plans = g_ptr_array_new();
    Simulation simulation = {.capture = filter->capture,
                             .profile = profile,
                             .data_map = data_map,
                             .sites = sites,
                             .pages = pages,
                             .plans = plans};
    for (int level = 0; level < CACHE_LEVEL_COUNT; level++)
        cache_init(&simulation.caches[level], &profile->geometry, level);
    const Cache *l1d = &simulation.caches[CACHE_L1D];
    g_autofree Resident *residents = g_new0(Resident, l1d->set_count * l1d->way_count);
    simulation.residents = residents;
    trace_stack_init(&simulation.stack, profile);

    run(&simulation, reader, filter);

    for (guint i = 0; i < plans->len; i++)
        finish_plan(&simulation, plans->pdata[i]);
    for (size_t i = 0; i < l1d->set_count * l1d->way_count; i++)
        settle_line(&residents[i]);
    g_array_sort(profile->pages, compare_addresses);
    trace_stack_clear(&simulation.stack);
    for (int level = 0; level < CACHE_LEVEL_COUNT; level++)
        cache_clear(&simulation.caches[level]);
}
