#include "analysis/timeline/pack.h"

#include "analysis/timeline/tracks.h"

#define FIELD_COUNT 10
#define FIELD_SIZE_LIMIT 21 /* a sign, nineteen digits and a comma */
#define NAME_SIZE_LIMIT 200
#define LONE_NAME_SIZE_LIMIT 1000 /* of a strip's only box, such as a frame's cause */
#define RECENT_COUNT 64

static const Column columns[] = {
    {"track", "Track", COLUMN_TEXT, COLUMN_SHOWN},  {"lane", "Lane", COLUMN_ID, COLUMN_SHOWN},
    {"row", "Row", COLUMN_ID, COLUMN_SHOWN},        {"count", "Boxes", COLUMN_COUNT, COLUMN_SHOWN},
    {"boxes", "Boxes", COLUMN_TEXT, COLUMN_LINK},   {"styles", "Styles", COLUMN_TEXT, COLUMN_LINK},
    {"values", "Values", COLUMN_TEXT, COLUMN_LINK},
};

typedef struct Styles {
    GString *lines;
    GHashTable *places; /* from a line to its place, plus one */
    GString *name;
    GString *line;
    struct {
        const Subject *subject;
        int place;
    } recent[RECENT_COUNT]; /* by the subject's detail */
} Styles;

Table *pack_table_new(void)
{
    return TABLE_NEW(columns);
}

#define EIGHT_DIGITS 100000000
#define ZEROS 0x3030303030303030

/* Eight decimal digits, one in each byte and the first lowest, by halving all parts at once. */
static inline uint64_t digits_of(uint64_t value)
{
    uint64_t fours = value / 10000 | value % 10000 << 32;
    uint64_t hundreds = (fours * 10486 >> 20) & 0x0000007f0000007f;
    uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
    uint64_t tens = (twos * 103 >> 10) & 0x000f000f000f000f;
    return tens | (twos - tens * 10) << 8;
}

/* A picture holds up to a million integers, and printf would take most of its time. */
static char *put_field(char *out, int64_t value)
{
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    if (value < 0)
        *out++ = '-';
    if (rest >= EIGHT_DIGITS) {
        out = put_field(out, (int64_t)(rest / EIGHT_DIGITS)) - 1;
        out = mempcpy(out, &(uint64_t){digits_of(rest % EIGHT_DIGITS) | ZEROS}, 8);
    } else if (rest > 0) {
        uint64_t digits = digits_of(rest);
        unsigned leading_bits = __builtin_ctzll(digits) & ~7U;
        memcpy(out, &(uint64_t){(digits | ZEROS) >> leading_bits}, 8);
        out += 8 - leading_bits / 8;
    }
    *out++ = ',';
    return out;
}

static int find_style(Styles *styles, const Track *track, const Strip *strip, const Box *box)
{
    g_string_truncate(styles->name, 0);
    if (track->kind->describe)
        track->kind->describe(track, strip, box, styles->name);
    size_t size_bytes = strip->boxes->len == 1 ? LONE_NAME_SIZE_LIMIT : NAME_SIZE_LIMIT;
    if (styles->name->len > size_bytes) {
        const char *name = styles->name->str;
        const char *end = g_utf8_find_prev_char(name, name + size_bytes + 1);
        g_string_append(g_string_truncate(styles->name, end ? end - name : 0), "…");
    }

    char color[FIELD_SIZE_LIMIT];
    g_string_truncate(styles->line, 0);
    g_string_append_len(styles->line, color, put_field(color, box->subject.color) - color);
    g_string_append(styles->line, g_strdelimit(styles->name->str, "\n", ' '));

    int place = GPOINTER_TO_INT(g_hash_table_lookup(styles->places, styles->line->str));
    if (!place) {
        place = g_hash_table_size(styles->places) + 1;
        g_hash_table_insert(styles->places, g_strdup(styles->line->str), GINT_TO_POINTER(place));
        g_string_append(styles->lines, styles->line->str);
        g_string_append_c(styles->lines, '\n');
    }
    return place - 1;
}

/* Saves formatting an event's name when the same one has just been formatted. */
static int recall_style(Styles *styles, const Track *track, const Strip *strip, const Box *box)
{
    const Subject *subject = &box->subject;
    if (track->kind->describe != track_describe_by_site)
        return find_style(styles, track, strip, box);
    __auto_type recent = &styles->recent[(uint64_t)subject->detail % RECENT_COUNT];
    const Subject *known = recent->subject;
    if (!known || known->detail != subject->detail || known->color != subject->color ||
        known->first_argument != subject->first_argument ||
        known->attachment != subject->attachment) {
        recent->subject = subject;
        recent->place = find_style(styles, track, strip, box);
    }
    return recent->place;
}

static int64_t empty_percent(const Strip *strip, const Box *box)
{
    if (box->count == 1)
        return 0;
    double fill = (double)box->busy_ns / MAX(strip->resolution_ns, box->end_ns - box->start_ns);
    return (int64_t)(100.5 - 100 * CLAMP(fill, 0, 1));
}

static char *put_box(char *out, const Strip *strip, const Box *box, int64_t previous_ns, int style)
{
    int64_t duration_ns = box->end_ns - box->start_ns;
    const int64_t fields[FIELD_COUNT] = {box->start_ns - previous_ns,
                                         duration_ns,
                                         MAX(box->count, 1) - 1,
                                         empty_percent(strip, box),
                                         box->is_rare,
                                         style,
                                         box->subject.id,
                                         box->subject.thread_id,
                                         box->subject.span.start_ns - box->start_ns,
                                         duration_ns - box->subject.span.duration_ns};
    for (int i = 0; i < FIELD_COUNT; i++)
        out = put_field(out, fields[i]);
    return out;
}

static void pack_strip(Table *table, const Track *track, const Strip *strip)
{
    g_autoptr(GString) lines = g_string_new(NULL);
    g_autoptr(GHashTable) places = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GString) name = g_string_new(NULL);
    g_autoptr(GString) line = g_string_new(NULL);
    Styles styles = {.lines = lines, .places = places, .name = name, .line = line};

    g_autofree char *boxes = g_malloc_n(strip->boxes->len + 1, FIELD_COUNT * FIELD_SIZE_LIMIT);
    char *out = boxes;
    int64_t previous_ns = track->filter->origin_ns;
    for (guint i = 0; i < strip->boxes->len; i++) {
        const Box *box = strip_box(strip, i);
        out = put_box(out, strip, box, previous_ns, recall_style(&styles, track, strip, box));
        previous_ns = box->start_ns;
    }
    *out = '\0';
    TABLE_ADD(table, cell_text(track_name(track->kind)), cell_integer(strip->lane),
              cell_integer(strip->row), cell_integer(strip->boxes->len), cell_text(boxes),
              cell_text(lines->str), cell_text(strip->values ? strip->values->str : NULL));
}

void pack_track(Table *table, const Track *track)
{
    g_autoptr(GPtrArray) strips = track_strips(track);
    for (guint i = 0; i < strips->len && !filter_cancelled(track->filter); i++)
        pack_strip(table, track, strips->pdata[i]);
}
