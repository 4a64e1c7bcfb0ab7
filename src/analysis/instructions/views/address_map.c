/* A picture of a trace's accesses: addresses down, instructions across, a character for each cell.
 *
 * Only pages that were touched take room. Each area of memory gets rows by the square root of its
 * size, so that a small stack is seen beside a large heap. */
#include <math.h>

#include "analysis/instructions/cost_columns.h"
#include "base/error.h"

#define SIDE_LIMIT 4096
#define CELL_LIMIT (1 << 22)
#define PAGE_SIZE_BYTES (UINT64_C(1) << PAGE_SHIFT)
#define RECENT_PAGE_COUNT 4096

/* Of a column that has more than the first, only the second is read. */
#define WHOLE_COLUMN_COUNT 1000000
#define SAMPLE_COUNT 200000

static const Parameter parameters[] = {
    {"from-seq", PARAMETER_INTEGER, "The first instruction"},
    {"to-seq", PARAMETER_INTEGER, "The one after the last"},
    {"from-address", PARAMETER_TEXT, "The lowest address, such as 0x4040"},
    {"to-address", PARAMETER_TEXT, "The one after the highest"},
    {"width", PARAMETER_INTEGER, "The most columns", "100"},
    {"height", PARAMETER_INTEGER, "The most rows", "40"},
    GEOMETRY_PARAMETERS,
    {0}};

static const Column columns[] = {
    {"address", "Address", COLUMN_TEXT, COLUMN_SHOWN},
    {"data", "Data", COLUMN_TEXT, COLUMN_SHOWN},
    {"picture", "Accesses, from first to last", COLUMN_TEXT, COLUMN_SHOWN},
    {"end_address", "End", COLUMN_TEXT, COLUMN_LINK},
    {"from_seq", "From", COLUMN_COUNT, COLUMN_LINK},
    {"to_seq", "To", COLUMN_COUNT, COLUMN_LINK},
};

/* A place counts bytes as if the touched pages lay side by side. */
typedef struct Area {
    uint64_t first_place;
    uint64_t size_bytes;
    int64_t first_row;
    int64_t row_count;
} Area;

typedef struct Page {
    uint64_t number; /* plus one */
    uint64_t place;
    const Area *area; /* NULL if it is outside the picture */
} Page;

/* A row is named by an access from the later half of its own, which a stray one seldom is. */
typedef struct Witness {
    uint64_t access_count;
    uint64_t address;
} Witness;

typedef struct Picture {
    const Filter *filter;
    const GArray *pages;
    DataMap *data_map;
    uint64_t from_address, to_address;
    int64_t from_seq, to_seq;
    int64_t width, height;
    GArray *areas;
    uint32_t *cells;    /* twice the accesses, plus one if any was a write */
    Witness *witnesses; /* by row */
    Page recent[RECENT_PAGE_COUNT];
} Picture;

static uint64_t page_start(const Picture *picture, guint rank)
{
    return g_array_index(picture->pages, uint64_t, rank) << PAGE_SHIFT;
}

static void find_areas(Picture *picture, bool by_kind)
{
    const char *last_kind = NULL;
    g_array_set_size(picture->areas, 0);
    for (guint rank = 0; rank < picture->pages->len; rank++) {
        uint64_t page = page_start(picture, rank), start = MAX(page, picture->from_address);
        uint64_t end = MIN(page + PAGE_SIZE_BYTES, picture->to_address);
        if (start >= end)
            continue;
        int64_t data_id = MAX(data_map_find(picture->data_map, start).data_id,
                              data_map_find(picture->data_map, end - 1).data_id);
        const char *kind = data_kind_label(picture->filter->capture, data_id);
        if (!last_kind || (by_kind && !g_str_equal(kind, last_kind)))
            g_array_append_vals(picture->areas,
                                &(Area){.first_place = rank * PAGE_SIZE_BYTES + (start - page)}, 1);
        g_array_index(picture->areas, Area, picture->areas->len - 1).size_bytes += end - start;
        last_kind = kind;
    }
}

static void lay_out_rows(Picture *picture)
{
    find_areas(picture, true);
    if (picture->areas->len > picture->height / 2)
        find_areas(picture, false);
    Area *areas = (Area *)picture->areas->data;
    double sum = 0;
    for (guint i = 0; i < picture->areas->len; i++)
        sum += sqrt((double)areas[i].size_bytes);
    double rows_to_share = (double)(picture->height - picture->areas->len);
    picture->height = 0;
    for (Area *area = areas; area < areas + picture->areas->len; area++) {
        area->first_row = picture->height;
        area->row_count = 1 + (int64_t)(rows_to_share * sqrt((double)area->size_bytes) / sum);
        area->row_count = MIN(area->row_count, (int64_t)(area->size_bytes + 3) / 4);
        picture->height += area->row_count;
    }
}

static Page find_page(const Picture *picture, uint64_t number)
{
    guint rank = 0;
    for (guint count = picture->pages->len; count > 1; count -= count / 2)
        if (g_array_index(picture->pages, uint64_t, rank + count / 2) <= number)
            rank += count / 2;
    Page page = {number + 1, rank * PAGE_SIZE_BYTES, NULL};
    for (guint i = 0; i < picture->areas->len && page_start(picture, rank) >> PAGE_SHIFT == number;
         i++)
        if (g_array_index(picture->areas, Area, i).first_place < page.place + PAGE_SIZE_BYTES)
            page.area = &g_array_index(picture->areas, Area, i);
    return page;
}

/* Marks the rows of the bytes from `start` to `last`, which lie in one page. */
static void mark_in_page(Picture *picture, uint64_t start, uint64_t last, int64_t x, bool is_write)
{
    uint64_t number = start >> PAGE_SHIFT;
    Page *page = &picture->recent[number % RECENT_PAGE_COUNT];
    if (page->number != number + 1)
        *page = find_page(picture, number);
    const Area *area = page->area;
    uint64_t place = area ? page->place + start % PAGE_SIZE_BYTES - area->first_place : 0;
    if (!area || place + (last - start) >= area->size_bytes)
        return;
    double rows_in_byte = (double)area->row_count / (double)area->size_bytes;
    int64_t top = area->first_row + (int64_t)((double)place * rows_in_byte);
    int64_t bottom = area->first_row + (int64_t)((double)(place + last - start) * rows_in_byte);
    for (int64_t y = top; y <= bottom; y++) {
        uint32_t *cell = &picture->cells[x * picture->height + y];
        *cell = (*cell + 2) | is_write;
        Witness *witness = &picture->witnesses[y];
        if (!(witness->access_count & (witness->access_count + 1)))
            witness->address = start;
        witness->access_count++;
    }
}

static void mark(Picture *picture, MemoryAccess access, int64_t x, bool is_write)
{
    uint64_t start = MAX(access.address, picture->from_address);
    uint64_t size_bytes = MIN(access.size_bytes, picture->pages->len * PAGE_SIZE_BYTES);
    uint64_t end = MIN(access.address + size_bytes, picture->to_address);
    for (uint64_t last; start < end; start = last + 1) {
        last = MIN(start | (PAGE_SIZE_BYTES - 1), end - 1);
        mark_in_page(picture, start, last, x, is_write);
    }
}

static void mark_block(Picture *picture, const TraceBlock *block, int64_t first_seq)
{
    double columns_in_step = (double)picture->width / (double)(picture->to_seq - picture->from_seq);
    for (int64_t i = 0; i < block->row.operand_count; i++) {
        const OperandRow *operand = &block->operands[i];
        int64_t seq = first_seq + operand->instruction;
        if (seq < picture->from_seq || seq >= picture->to_seq)
            continue;
        int64_t x = (int64_t)(((double)(seq - picture->from_seq) + 0.5) * columns_in_step);
        MemoryAccess accesses[OPERAND_ACCESS_LIMIT];
        size_t count = operand_accesses(operand, block->memory.values, accesses);
        for (size_t k = 0; k < count; k++)
            mark(picture, accesses[k], MIN(x, picture->width - 1), operand->is_write);
    }
}

/* Returns whether it only sampled. */
static bool draw(Picture *picture)
{
    g_autoptr(TraceReader) reader = trace_reader_new(picture->filter->capture, picture->from_seq);
    int64_t step = (picture->to_seq - picture->from_seq) / picture->width;
    bool samples = step > WHOLE_COLUMN_COUNT;
    for (int64_t x = 0; x < picture->width && !filter_cancelled(picture->filter); x++) {
        int64_t first = picture->from_seq + x * step;
        int64_t end = samples                   ? first + step / 2 + SAMPLE_COUNT
                      : x == picture->width - 1 ? picture->to_seq
                                                : first + step;
        if (samples)
            trace_reader_seek(reader, first += step / 2);
        for (const TraceBlock *block; (block = trace_reader_next(reader));) {
            if (!samples || reader->seq >= first)
                mark_block(picture, block, reader->seq);
            if (reader->next_seq >= end)
                break;
        }
    }
    return samples;
}

static uint64_t address_at(const Picture *picture, uint64_t place)
{
    return page_start(picture, place >> PAGE_SHIFT) + place % PAGE_SIZE_BYTES;
}

static void add_rows(Table *table, const Picture *picture, const Area *area)
{
    static const char marks[2][4] = {".:#", "oO@"};
    const Filter *filter = picture->filter;
    g_autofree char *text = g_malloc0(picture->width + 1);
    for (int64_t row = 0, y = area->first_row; row < area->row_count; row++, y++) {
        for (int64_t x = 0; x < picture->width; x++) {
            uint32_t cell = picture->cells[x * picture->height + y], count = cell / 2;
            text[x] = (char)(count ? marks[cell & 1][(count >= 8) + (count >= 64)] : ' ');
        }
        uint64_t start = area->first_place + area->size_bytes * row / area->row_count;
        uint64_t end = area->first_place + area->size_bytes * (row + 1) / area->row_count;
        const Witness *witness = &picture->witnesses[y];
        uint64_t named = witness->access_count ? witness->address : address_at(picture, start);
        TABLE_ADD(table, cell_text(address_label(filter, address_at(picture, start))),
                  cell_text(data_label(filter, data_map_find(picture->data_map, named).data_id)),
                  cell_text(text),
                  cell_text(address_label(filter, address_at(picture, end - 1) + 1)),
                  cell_integer(picture->from_seq), cell_integer(picture->to_seq));
    }
}

static bool read_address(const Filter *filter, const char *name, uint64_t *address, GError **error)
{
    const char *text = filter_text(filter, name);
    char *end = NULL;
    if (text)
        *address = g_ascii_strtoull(text, &end, 16);
    return !text || (end > text && !*end) ||
           error_set(error, "--%s cannot be \"%s\"; give hexadecimal, such as 0x4040", name, text);
}

static bool read_frame(Picture *picture, GError **error)
{
    const Filter *filter = picture->filter;
    int64_t all = MAX(trace_of(filter->capture)->instruction_count, 0);
    picture->from_seq = MIN(filter_number(filter, "from-seq"), all);
    picture->to_seq =
        filter_text(filter, "to-seq") ? MIN(filter_number(filter, "to-seq"), all) : all;
    int64_t width = filter_number(filter, "width"), height = filter_number(filter, "height");
    if (MIN(width, height) < 1 || MAX(width, height) > SIDE_LIMIT || width * height > CELL_LIMIT)
        return error_set(error,
                         "the picture cannot be %ld by %ld; give sides from 1 to %d, and at "
                         "most %d cells",
                         width, height, SIDE_LIMIT, CELL_LIMIT);
    picture->width = MIN(width, picture->to_seq - picture->from_seq);
    picture->height = height;
    return read_address(filter, "from-address", &picture->from_address, error) &&
           read_address(filter, "to-address", &picture->to_address, error);
}

static Table *run(const Filter *filter, GError **error)
{
    g_autoptr(DataMap) data_map = data_map_new(filter->capture);
    g_autoptr(GArray) areas = g_array_new(FALSE, FALSE, sizeof(Area));
    g_autofree Picture *picture = g_new(Picture, 1);
    *picture =
        (Picture){.filter = filter, .data_map = data_map, .areas = areas, .to_address = UINT64_MAX};
    g_autoptr(TraceProfile) profile =
        read_frame(picture, error) ? trace_profile_get(filter, error) : NULL;
    Table *table = profile ? TABLE_NEW(columns) : NULL;
    if (!table || !trace_is_present(filter, table))
        return table;
    picture->pages = profile->pages;
    lay_out_rows(picture);
    if (picture->width < 1 || picture->height < 1) {
        table_note(table, "No access lies in this range; widen it.");
        return table;
    }
    g_autofree uint32_t *cells = picture->cells =
        g_new0(uint32_t, picture->width * picture->height);
    g_autofree Witness *witnesses = picture->witnesses = g_new0(Witness, picture->height);
    bool sampled = draw(picture);
    for (guint i = 0; i < areas->len; i++)
        add_rows(table, picture, &g_array_index(areas, Area, i));
    table_note(table,
               "Only reads: . : #  With writes: o O @  (from 1, 8 and 64 accesses). Pages that "
               "were never touched are left out.");
    if (sampled)
        table_note(table,
                   "Each column shows a part of its instructions; narrow the range for all.");
    return table;
}

const View address_map_view = {.name = "address-map",
                               .summary = "A picture of a trace's addresses against time",
                               .parameters = parameters,
                               .run = run};
