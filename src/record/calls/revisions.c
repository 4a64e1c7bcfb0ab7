#include "record/calls/revisions.h"

#include "base/duration.h"
#include "base/each.h"
#include "store/streams/schema.h"

/* With the wait for the writer's next checkpoint, this is under a second. */
#define PERIOD_NS (400 * MILLISECOND_NS)

/* Rows that replace others are written at this rate, once an allowance is used up. That is about
 * as many bytes as a thread's samples take. */
#define ROW_NS (SECOND_NS / 2000)
#define ALLOWANCE_ROWS 200000

/* A revision is followed by a rest that is this many times as long. */
#define REST_FACTOR 5

#define KEY_KIND_SHIFT 56

typedef struct StoredRow {
    int64_t id;
    uint64_t hash;
    uint32_t revision; /* that last had it; 0 once it is deleted */
    StreamKind kind;
} StoredRow;

struct Revisions {
    Writer *writer;
    GArray *rows;
    GHashTable *numbers; /* for each key, one more than its index among the rows */
    uint32_t revision;
    bool is_final;
    bool writes_all;
    int64_t replaced_count;
    int64_t began_ns;
    int64_t paid_ns; /* when the rate will have made up for the rows so far */
    int64_t due_ns;
};

Revisions *revisions_new(Writer *writer)
{
    Revisions *revisions = g_new(Revisions, 1);
    *revisions = (Revisions){.writer = writer,
                             .rows = g_array_new(false, false, sizeof(StoredRow)),
                             .numbers = g_hash_table_new(NULL, NULL),
                             .due_ns = clock_now_ns() + PERIOD_NS};
    return revisions;
}

void revisions_free(Revisions *revisions)
{
    g_array_unref(revisions->rows);
    g_hash_table_unref(revisions->numbers);
    g_free(revisions);
}

bool revisions_are_due(const Revisions *revisions)
{
    return clock_now_ns() >= revisions->due_ns;
}

bool revisions_are_slowed(const Revisions *revisions)
{
    return revisions->revision && revisions->due_ns > revisions->began_ns + PERIOD_NS;
}

void revisions_begin(Revisions *revisions, bool is_final)
{
    revisions->revision++;
    revisions->is_final = is_final;
    /* Then a reader needs none of the many earlier chunks. */
    revisions->writes_all = is_final && revisions->replaced_count > revisions->rows->len;
    revisions->began_ns = clock_now_ns();
    revisions->paid_ns = MAX(revisions->paid_ns, revisions->began_ns);
}

static uint64_t hash_of(StreamKind kind, const Field *row)
{
    uint64_t hash = 0;
    for (size_t column = 1; column < schema_of(kind)->width; column++) {
        hash = (hash ^ (uint64_t)row[column].integer) * UINT64_C(0x9e3779b97f4a7c15);
        hash ^= hash >> 32;
    }
    return hash;
}

int64_t revisions_put(Revisions *revisions, StreamKind kind, uint64_t key, void *row)
{
    void *full_key = GSIZE_TO_POINTER((uint64_t)kind << KEY_KIND_SHIFT | key);
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(revisions->numbers, full_key));
    StoredRow *before = number ? &g_array_index(revisions->rows, StoredRow, number - 1) : NULL;
    StoredRow stored = {before ? before->id : writer_new_id(revisions->writer, kind),
                        hash_of(kind, row), revisions->revision, kind};
    ((Field *)row)->integer = stored.id;
    bool differs = !before || !before->revision || before->hash != stored.hash;
    if (differs || revisions->writes_all)
        writer_add(revisions->writer, kind, row);
    if (before) {
        *before = stored;
        revisions->replaced_count += differs;
        revisions->paid_ns += differs * ROW_NS;
    } else if (!revisions->is_final) {
        g_array_append_val(revisions->rows, stored);
        g_hash_table_insert(revisions->numbers, full_key, GUINT_TO_POINTER(revisions->rows->len));
    }
    return stored.id;
}

static void delete_row(Revisions *revisions, StoredRow *stored)
{
    Field row[COLUMN_LIMIT] = {{.integer = stored->id}};
    const Schema *schema = schema_of(stored->kind);
    for (size_t column = 1; column < schema->width; column++)
        row[column].text = schema->codings[column] == CODING_TEXT ? "" : NULL;
    writer_add(revisions->writer, stored->kind, row);
    stored->revision = 0;
}

void revisions_end(Revisions *revisions)
{
    FOR_EACH (StoredRow, stored, revisions->rows) {
        if (stored->revision && stored->revision != revisions->revision)
            delete_row(revisions, stored);
    }
    int64_t rest_ns = REST_FACTOR * (clock_now_ns() - revisions->began_ns);
    revisions->due_ns = MAX(revisions->began_ns + MAX(PERIOD_NS, rest_ns),
                            revisions->paid_ns - ALLOWANCE_ROWS * ROW_NS);
}

void revisions_withdraw(Revisions *revisions)
{
    revisions_begin(revisions, false);
    revisions_end(revisions);
    g_array_set_size(revisions->rows, 0);
    g_hash_table_remove_all(revisions->numbers);
}
