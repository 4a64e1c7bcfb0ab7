#define DEFINE_SCHEMAS
#include "store/streams/schema.h"

#include <string.h>

#include "store/file/chunk.h"
#include "store/read/scan.h"

/* Every header that declares streams. */
#include "store/streams/rows_cgroup.h"
#include "store/streams/rows_code.h"
#include "store/streams/rows_events.h"
#include "store/streams/rows_gpu.h"
#include "store/streams/rows_io.h"
#include "store/streams/rows_lanes.h"
#include "store/streams/rows_locks.h"
#include "store/streams/rows_memory.h"
#include "store/streams/rows_trace.h"

/* The codings of the columns that come before a stream's own. */
#define SUMMARY_CODINGS "ddiiirr"
#define TOTAL_CODINGS "ddiiiiii"
#define INDEX_CODINGS "diiiiidddddidi"
G_STATIC_ASSERT(sizeof SUMMARY_CODINGS - 1 == sizeof(Summary) / sizeof(Field));
G_STATIC_ASSERT(sizeof TOTAL_CODINGS - 1 == offsetof(EventTotal, longest) / sizeof(Field));
G_STATIC_ASSERT(sizeof INDEX_CODINGS - 1 == sizeof(ChunkEntry) / sizeof(Field));

static const Schema *schemas[STREAM_KIND_COUNT];

static char coding_of(const FieldInfo *field)
{
    return field->type == FIELD_REAL   ? CODING_REAL
           : field->type == FIELD_TEXT ? CODING_TEXT
           : field->type == FIELD_BLOB ? CODING_BLOB
           : field->is_delta           ? CODING_DELTA
                                       : CODING_INTEGER;
}

static void schema_register(StreamKind kind, Schema *schema)
{
    g_assert(schema->width + strlen(SUMMARY_CODINGS) <= COLUMN_LIMIT);
    for (size_t column = 0; column < schema->width; column++) {
        const FieldInfo *field = &schema->fields[column];
        schema->codings[column] = coding_of(field);
        if (field->type == FIELD_ID)
            schema->key_column = column;
        if (field->is_graphed)
            schema->value_column = column;
    }
    schema->id_column = schema->nests ? schema->key_column : 0;
    schema->track_column = schema->track ? schema_find_field(schema, schema->track) : 0;
    g_assert(schema->track_column < schema->width);
    if (schema->lanes) {
        schema->fields[0].type = FIELD_REFERENCE;
        schema->fields[0].target = schema->lanes;
    }
    schemas[kind] = schema;
}

const Schema *schema_of(int64_t kind)
{
    return kind > 0 && kind < STREAM_KIND_COUNT ? schemas[kind] : NULL;
}

StreamKind stream_next(StreamKind kind)
{
    while (++kind < STREAM_KIND_COUNT && !schemas[kind])
        continue;
    return kind % STREAM_KIND_COUNT;
}

int schema_find_field(const Schema *schema, const char *name)
{
    int column = schema->width - 1;
    while (column >= 0 && !g_str_equal(schema->fields[column].name, name))
        column--;
    return column;
}

const char *field_word(const FieldInfo *field, int64_t value)
{
    const char *const *word = field->words;
    for (; *word && value != 0; value -= value > 0)
        word++;
    return !*word ? "other" : **word ? *word : NULL;
}

Codings schema_codings(StreamKind kind, ChunkRole role)
{
    static const char prefixes[ROLE_COUNT][sizeof INDEX_CODINGS] = {[ROLE_SUMMARIES] =
                                                                        SUMMARY_CODINGS,
                                                                    [ROLE_TOTALS] = TOTAL_CODINGS,
                                                                    [ROLE_INDEX] = INDEX_CODINGS};
    Codings codings = {.inner_span_column = kind ? strlen(prefixes[role]) : 0};
    g_strlcpy(codings.letters, prefixes[role], sizeof codings.letters);
    codings.width =
        g_strlcat(codings.letters, kind ? schemas[kind]->codings : "", sizeof codings.letters);
    if (role == ROLE_TOTALS && stream_nests(kind)) {
        codings.width = sizeof(EventTotal) / sizeof(Field);
        codings.letters[codings.width] = '\0';
    }
    return codings;
}
