/* Every reason to read a capture's numbers with care. */
#include "analysis/query/label.h"
#include "analysis/query/tally.h"
#include "analysis/query/views.h"
#include "analysis/stacks/sources.h"

static const Column columns[] = {
    {"kind", "Kind", COLUMN_TEXT, COLUMN_SHOWN},
    {"text", "Warning", COLUMN_TEXT, COLUMN_SHOWN},
};

#define MODULE_WARNING_LIMIT 5
/* A module's missing names matter once this much of the time is spent in it. */
#define NOTABLE_PERCENT 1

static void warn(Table *table, const char *kind, const char *text)
{
    TABLE_ADD(table, cell_text(kind), cell_text(text));
}

static void warn_of_loss(Table *table, const Filter *filter, const char *source, int64_t count)
{
    static const struct {
        const char *source;
        const char *one;
        const char *many;
        const char *rest;
    } texts[] = {
        {"events", "event was", "events were",
         "lost, as the recorder fell behind; raise --event-memory, give it a free core, or "
         "report fewer"},
        {"calls", "hooked call was", "hooked calls were",
         "lost, as the recorder fell behind; give it a free core, or hook fewer functions"},
        {"calls without memory", "hooked call was", "hooked calls were",
         "lost, as the memory for calls could not grow; another warning says why"},
        {"calls of excess threads", "hooked call was", "hooked calls were",
         "lost, as over 16,382 threads were making them; hook fewer functions"},
        {"deep calls", "hooked call was", "hooked calls were",
         "nested too deeply to be recorded; --exclude the function that recurses"},
        {"calls from excess places", "hooked call was", "hooked calls were",
         "lost, as too many different places make them; restart the title, and hook fewer functions"},
        {"calls without a clock", "hooked call was", "hooked calls were",
         "not timed, as the title forbade a thread to read the clock; run it without its sandbox"},
        {"calls in signal handlers", "hooked call was", "hooked calls were",
         "lost, as a signal came while a thread's buffer was being replaced; record again"},
        {"samples", "sample was", "samples were",
         "lost, as the recorder fell behind; lower --sample-rate"},
        {"scheduling", "scheduling record was", "scheduling records were",
         "lost, as the recorder fell behind; try --no-switch-stacks or --scope tree"},
        {"USDT probes", "record of a USDT probe was", "records of USDT probes were",
         "lost, as the recorder fell behind; give --usdt fewer probes"},
        {"stacks", "call stack was", "call stacks were",
         "left out under load; try --no-switch-stacks or a lower --sample-rate"},
        {"cut stacks", "call stack was", "call stacks were",
         "deeper than the recorder copies, and lack their outer callers"},
        {"AIO requests", "request by Linux AIO was", "requests by Linux AIO were",
         "not recorded; the totals of files lack them, and those of drives have them"},
        {"disk bytes", "read by io_uring was", "reads by io_uring were",
         "issued by a polling thread or later in a chain, so disk_bytes may be too low"},
        {"unmatched end", "End had", "Ends had",
         "no Begin, and were ignored; check that each PIXEndEvent has its PIXBeginEvent, and "
         "report each switch of fibers with tickscope_fiber_enter and tickscope_fiber_leave"},
        {"span begun twice", "span was", "spans were", "begun again while open, and cut short"},
        {"span ended twice", "span was", "spans were", "ended a second time, which was ignored"},
        {"span never begun", "span was", "spans were", "ended but never begun"},
        {"span never ended", "span was", "spans were", "never ended, and so truncated"},
        {"flow begun twice", "flow", "flows", "went out again before coming in"},
        {"flow ended twice", "flow", "flows", "came in a second time, which was ignored"},
        {"flow never begun", "flow", "flows", "came in but never went out"},
        {"flow never ended", "flow", "flows", "went out but never came in"},
        {"fiber entered twice", "fiber was", "fibers were", "entered while on another thread"},
        {"fiber never entered", "tickscope_fiber_leave was", "tickscope_fiber_leave calls were",
         "made outside any fiber, and ignored"},
        {"event never ended", "suspended event was", "suspended events were",
         "cut short, as over 16,384 were open at once"},
        {"argument without event", "argument was", "arguments were",
         "ignored, as no event was open; begin the event first"}};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        if (g_str_equal(source, texts[i].source)) {
            warn(table, "lost data",
                 label_printf(filter, "%s %s.",
                              label_count(filter, count, texts[i].one, texts[i].many),
                              texts[i].rest));
            return;
        }
    }
    warn(table, "lost data",
         label_printf(filter, "%s lost: %s.",
                      label_count(filter, count, "record was", "records were"), source));
}

static void warn_of_cut(Table *table, const Filter *filter, int64_t since_start_ns)
{
    warn(table, "lost data",
         label_printf(filter, "From %s on, only a part of the data is in the file.",
                      label_time(filter, filter->origin_ns + since_start_ns)));
}

static void warn_of_losses(Table *table, const Filter *filter, const Table *losses)
{
    int64_t count = 0;
    for (int row = 0; row < losses->row_count; row++) {
        const char *source = table_cell(losses, row, "source").text;
        if (g_str_equal(source, "cut file")) {
            warn_of_cut(table, filter, table_cell(losses, row, "start").integer);
            continue;
        }
        count = sum_of(count, table_cell(losses, row, "count").integer);
        if (row + 1 < losses->row_count &&
            g_str_equal(source, table_cell(losses, row + 1, "source").text))
            continue;
        warn_of_loss(table, filter, source, count);
        count = 0;
    }
}

static void warn_of_symbols(Table *table, const Filter *filter, const Table *modules)
{
    int warned = 0;
    for (int row = 0; row < modules->row_count && warned < MODULE_WARNING_LIMIT; row++) {
        Cell problem = table_cell(modules, row, "problem");
        Cell percent = table_cell(modules, row, "exclusive_percent");
        if (problem.type == CELL_NULL || percent.type == CELL_NULL ||
            percent.real < NOTABLE_PERCENT)
            continue;
        warn(table, "symbols",
             label_printf(filter, "%s, with %.0f%% of the samples: %s.",
                          table_cell(modules, row, "module").text, percent.real, problem.text));
        warned++;
    }
}

static void warn_of_stacks(Table *table, const Filter *filter)
{
    g_autoptr(GArray) counts = sampled_stacks(filter, NULL);
    int64_t all = 0, cut = 0, missing = 0;
    for (guint i = 0; i < counts->len; i++) {
        const WeightedStack *count = &g_array_index(counts, WeightedStack, i);
        all += count->weights[COUNT_WEIGHT];
        if (!count->stack_id)
            missing += count->weights[COUNT_WEIGHT];
        else if (!capture_stack(filter->capture, count->stack_id)->complete)
            cut += count->weights[COUNT_WEIGHT];
    }
    if (cut > 0)
        warn(
            table, "cut stacks",
            label_printf(
                filter,
                "The stacks of %s (%.1f%%) end before the thread's root, so outer callers miss them.",
                label_count(filter, cut, "sample", "samples"), 100.0 * cut / all));
    if (missing > 0 && filter->process_ids->len > 1)
        warn(table, "no stacks",
             label_printf(
                 filter, "%s (%.1f%%) no stack; --stacks-for-all takes them outside the title too.",
                 label_count(filter, missing, "sample has", "samples have"),
                 100.0 * missing / all));
}

static Table *run(const Filter *filter, GError **error)
{
    g_autoptr(Table) losses =
        view_run_within(filter, (ViewCall){&losses_view, .sort = "source"}, error);
    g_autoptr(Table) modules =
        losses ? view_run_within(filter, (ViewCall){&modules_view}, error) : NULL;
    if (!modules)
        return NULL;
    Capture *capture = filter->capture;
    Table *table = TABLE_NEW(columns);
    warn_of_losses(table, filter, losses);
    for (int64_t id = 1; id <= capture_last_id(capture, STREAM_METADATA); id++) {
        const MetadataRow *row = capture_get(capture, STREAM_METADATA, id);
        if (g_str_equal(row->key, "unavailable") || g_str_equal(row->key, "warning"))
            warn(table, row->key, row->value);
    }
    warn_of_symbols(table, filter, modules);
    warn_of_stacks(table, filter);
    if (capture_damage(capture))
        warn(table, "damage", capture_damage(capture));
    return table;
}

const View warnings_view = {.name = "warnings",
                            .summary =
                                "Lost data, missing symbols, cut stacks and what was unavailable",
                            .run = run};
