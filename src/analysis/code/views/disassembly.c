/* The instructions of a function, and of its inlined copies, with the samples of each. Where the
 * capture has no code, just the addresses that have samples. */
#include "arch/disassemble.h"

#include <inttypes.h>

#include "analysis/code/function_code.h"
#include "analysis/query/id_map.h"
#include "analysis/query/view.h"
#include "arch/instruction.h"
#include "base/compare.h"
#include "base/each.h"
#include "store/streams/rows_code.h"

static const Column columns[] = {
    {"address", "Address", COLUMN_TEXT, COLUMN_SHOWN},
    {"exclusive", "Exclusive", COLUMN_COUNT, COLUMN_SHOWN},
    {"inclusive", "Inclusive", COLUMN_COUNT, COLUMN_SHOWN},
    {"text", "Instruction", COLUMN_TEXT, COLUMN_SHOWN},
    {"line", "Line", COLUMN_ID, COLUMN_SHOWN},
    {"inlined", "Inlined from", COLUMN_TEXT, COLUMN_SHOWN},
    {"inlined_into", "Inlined into", COLUMN_TEXT, COLUMN_SHOWN},
    {"source", "Source", COLUMN_TEXT, COLUMN_SHOWN},
    {"bytes", "Bytes", COLUMN_TEXT, COLUMN_EXTRA},
    {"follows_gap", "Follows a gap", COLUMN_FLAG, COLUMN_LINK},
    {"target_id", "Target's function id", COLUMN_ID, COLUMN_LINK},
};

typedef struct Site {
    uint64_t address;
    const LocationRow *location; /* the innermost */
    const SampledCodeRow *code;  /* NULL if the capture has none */
    CodeSamples samples;
} Site;

typedef struct Listing {
    const Filter *filter;
    const FunctionRow *function;
    GArray *sites;           /* first those with code, by address */
    guint code_count;        /* how many those are */
    GHashTable *bare_places; /* finds the others, by frame id */
} Listing;

static int compare_sites(const void *left, const void *right)
{
    return COMPARE(((const Site *)left)->address, ((const Site *)right)->address);
}

static void add_code(Listing *listing)
{
    Capture *capture = listing->filter->capture;
    for (int64_t id = 1; id <= capture_last_id(capture, STREAM_SAMPLED_CODE); id++) {
        const SampledCodeRow *code = capture_find(capture, STREAM_SAMPLED_CODE, id);
        if (!code || code->module_id != listing->function->module_id)
            continue;
        Site site = {code->address, capture_location(capture, code->location_id), code};
        if (code_own_location(capture, site.location, listing->function->id))
            g_array_append_val(listing->sites, site);
    }
    g_array_sort(listing->sites, compare_sites);
    listing->code_count = listing->sites->len;
}

static Site *find_code(const Listing *listing, uint64_t address)
{
    Site *sites = (Site *)listing->sites->data;
    size_t after = PARTITION_POINT(i, listing->code_count, sites[i].address <= address);
    Site *site = after ? &sites[after - 1] : NULL;
    return site && address - site->address < site->code->bytes->size_bytes ? site : NULL;
}

static bool enters_kernel(const Site *site)
{
    const Blob *bytes = site->code->bytes;
    Instruction decoded;
    return instruction_decode(bytes->bytes, bytes->size_bytes, &decoded) &&
           decoded.flow == FLOW_KERNEL;
}

/* A thread that is in a system call has the address of the instruction after it. */
static Site *site_of(Listing *listing, const FrameRow *frame, bool is_under_kernel)
{
    Site *before = is_under_kernel ? find_code(listing, frame->address - 1) : NULL;
    Site *site = before && enters_kernel(before) ? before : find_code(listing, frame->address);
    if (site)
        return site;
    site = id_map_element(listing->bare_places, listing->sites, id_key(0, frame->id));
    site->address = frame->address;
    site->location = capture_location(listing->filter->capture, frame->location_id);
    return site;
}

static void count_stack(Listing *listing, const WeightedStack *stack, const GArray *entries)
{
    Capture *capture = listing->filter->capture;
    const FrameRow *callee = NULL;
    FOR_EACH (const StackEntry, entry, entries) {
        if (entry->location->function_id == listing->function->id) {
            bool is_under_kernel =
                callee && capture_module(capture, callee->module_id)->kind == MODULE_KERNEL;
            code_samples_add(&site_of(listing, entry->frame, is_under_kernel)->samples, stack,
                             !callee);
        }
        callee = entry->inlined ? callee : entry->frame;
    }
}

static const char *text_of(const Filter *filter, const SampledCodeRow *code)
{
    InstructionText text = disassemble(code->bytes->bytes, code->bytes->size_bytes, code->address);
    return code->target_id
               ? label_printf(filter, "%s <%s>", text.text, label_function(filter, code->target_id))
               : label_printf(filter, "%s", text.text);
}

static char *bytes_of(const SampledCodeRow *code)
{
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < code->bytes->size_bytes; i++)
        g_string_append_printf(text, "%s%02x", i ? " " : "", code->bytes->bytes[i]);
    return g_string_free(text, FALSE);
}

/* "outer:12 > inner:3", for the inlined calls from `own` down to `innermost`; or NULL. */
static const char *inlined_path(const Filter *filter, const LocationRow *innermost,
                                const LocationRow *own)
{
    g_autoptr(GString) path = g_string_new(NULL);
    for (const LocationRow *at = innermost; at && at != own;
         at = code_inlining_location(filter->capture, at)) {
        g_autofree char *step =
            g_strdup_printf("%s:%" PRId64 "%s", label_function(filter, at->function_id), at->line,
                            path->len ? " > " : "");
        g_string_prepend(path, step);
    }
    return path->len ? label_printf(filter, "%s", path->str) : NULL;
}

/* The function whose code holds an inlined copy; or NULL. */
static const char *container_of(const Filter *filter, const LocationRow *own)
{
    const LocationRow *outermost = own;
    for (const LocationRow *at = own; at; at = code_inlining_location(filter->capture, at))
        outermost = at;
    return outermost == own ? NULL : label_function(filter, outermost->function_id);
}

static void show_if_filled(Table *table, const char *key)
{
    bool is_filled = false;
    for (int row = 0; row < table->row_count && !is_filled; row++)
        is_filled = table_cell(table, row, key).type != CELL_NULL;
    table_show_if(table, key, is_filled);
}

static void add_rows(const Listing *listing, Table *table)
{
    const Filter *filter = listing->filter;
    const FileRow *file = capture_file(filter->capture, listing->function->file_id);
    g_autoptr(GPtrArray) texts = code_read_lines(filter->capture, file, table);
    uint64_t next_address = 0;
    int64_t previous_line = 0;
    FOR_EACH (const Site, site, listing->sites) {
        const LocationRow *own =
            code_own_location(filter->capture, site->location, listing->function->id);
        own = own ? own : site->location;
        const SampledCodeRow *code = site->code;
        bool is_in_file = !file->id || own->file_id == file->id;
        int64_t line = is_in_file ? own->line : 0;
        char *source = line != previous_line ? code_line_text(texts, line) : NULL;
        g_autofree char *bytes = code ? bytes_of(code) : NULL;
        TABLE_ADD(table, cell_text(label_printf(filter, "0x%" PRIx64, site->address)),
                  cell_integer(site->samples.exclusive), cell_integer(site->samples.inclusive),
                  cell_text(code ? text_of(filter, code) : NULL), cell_id(line),
                  cell_text(inlined_path(filter, site->location, own)),
                  cell_text(container_of(filter, own)),
                  cell_text(source ? g_strchug(source) : NULL), cell_text(bytes),
                  cell_integer(next_address && site->address != next_address),
                  cell_id(code ? code->target_id : 0));
        next_address = site->address + (code ? code->bytes->size_bytes : 0);
        previous_line = line;
    }
    static const char *const optional_keys[] = {"line", "inlined", "inlined_into", "source"};
    for (size_t i = 0; i < G_N_ELEMENTS(optional_keys); i++)
        show_if_filled(table, optional_keys[i]);
}

static const char *why_code_is_missing(const Listing *listing)
{
    Capture *capture = listing->filter->capture;
    int64_t kind = capture_module(capture, listing->function->module_id)->kind;
    if (kind == MODULE_KERNEL)
        return "A capture keeps none of the kernel's code. Addresses count from the function's start.";
    if (kind != MODULE_ELF && kind != MODULE_PE)
        return "A capture keeps only code that the recorder can read from an ELF or PE file.";
    if (capture_row_count(capture, STREAM_SAMPLED_CODE) == 0)
        return "This capture has no machine code; record again, with samples.";
    if (listing->sites->len == 0)
        return "No sample was taken in this function, so the capture has none of its code.";
    return "Some addresses have no code: no symbol gives their function's extent, or the capture "
           "had reached its 4 MiB of code; record a shorter time, or with --scope tree.";
}

static Table *run(const Filter *filter, GError **error)
{
    g_autoptr(GArray) stacks = code_sampled_stacks(filter, error);
    const FunctionRow *function = stacks ? code_choose_function(filter, stacks, error) : NULL;
    if (!function)
        return NULL;
    Table *table = TABLE_NEW(columns);
    if (!function->id)
        return view_explain_absence(filter, STREAM_SAMPLES, table);
    if (!filter_text(filter, "function-id"))
        table_note(table, "%s, in %s.", function->signature,
                   label_module(filter->capture, function->module_id));

    g_autoptr(GArray) sites = g_array_new(FALSE, TRUE, sizeof(Site));
    g_autoptr(GHashTable) bare_places = id_map_new(NULL);
    Listing listing = {filter, function, sites, 0, bare_places};
    add_code(&listing);
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(StackEntry));
    for (guint i = 0; i < stacks->len && !filter_cancelled(filter); i++) {
        const WeightedStack *stack = &g_array_index(stacks, WeightedStack, i);
        capture_expand_stack(filter->capture, stack->stack_id, entries);
        count_stack(&listing, stack, entries);
    }
    g_array_sort(sites, compare_sites);
    add_rows(&listing, table);
    if (listing.code_count == 0 || listing.code_count < sites->len)
        table_note(table, "%s", why_code_is_missing(&listing));
    return table;
}

const View disassembly_view = {.name = "disassembly",
                               .summary = "A function's instructions, with the samples of each",
                               .parameters = PARAMETERS(CODE_PARAMETERS),
                               .run = run};
