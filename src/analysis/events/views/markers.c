/* Markers counted by thread and format. */
#include "analysis/query/id_map.h"
#include "analysis/query/label.h"
#include "analysis/query/view.h"

static const Column columns[] = {
    {"format", "Marker", COLUMN_TEXT, COLUMN_SHOWN},
    {"thread", "Thread", COLUMN_TEXT, COLUMN_SHOWN},
    {"count", "Count", COLUMN_COUNT, COLUMN_SHOWN},
    {"start", "First", COLUMN_TIME, COLUMN_SHOWN},
    {"last", "Last", COLUMN_TIME, COLUMN_SHOWN},
    {"thread_id", "Thread id", COLUMN_ID, COLUMN_LINK},
};

#define GROUP_LIMIT 100000

typedef struct MarkerGroup {
    const char *format;
    int64_t thread_id;
    int64_t count;
    int64_t first_ns;
    int64_t last_ns;
} MarkerGroup;

static Table *run(const Filter *filter, GError **error)
{
    g_autoptr(GHashTable) first_sites = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) places = id_map_new(NULL);
    g_autoptr(GArray) groups = g_array_new(FALSE, TRUE, sizeof(MarkerGroup));
    g_autoptr(Scan) scan = filter_scan(filter, STREAM_MARKERS);
    for (const MarkerRow *row; !filter_cancelled(filter) && (row = scan_next(scan));) {
        const SiteRow *site = capture_site(filter->capture, row->site_id);
        if (!g_hash_table_contains(first_sites, site->format) && groups->len < GROUP_LIMIT)
            g_hash_table_insert(first_sites, (void *)site->format, (void *)site);
        site = g_hash_table_lookup(first_sites, site->format);
        MarkerGroup *group =
            id_map_element(places, groups, id_key(row->span.lane, site ? site->id : -1));
        if (group->count == 0)
            *group = (MarkerGroup){site ? site->format : "[other formats]", row->span.lane, 0,
                                   row->span.start_ns, 0};
        group->count++;
        group->last_ns = row->span.start_ns;
    }

    Table *table = TABLE_NEW(columns);
    for (guint i = 0; i < groups->len; i++) {
        const MarkerGroup *group = &g_array_index(groups, MarkerGroup, i);
        TABLE_ADD(table, cell_text(group->format),
                  cell_text(label_thread(filter, group->thread_id)), cell_integer(group->count),
                  cell_time(filter, group->first_ns), cell_time(filter, group->last_ns),
                  cell_integer(group->thread_id));
    }
    table_sort(table, "-count", error);
    return view_explain_absence(filter, STREAM_MARKERS, table);
}

const View markers_view = {
    .name = "markers", .summary = "Markers by format and thread", .text_row_limit = 50, .run = run};
