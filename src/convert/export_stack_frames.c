#include "convert/export_stack_frames.h"

#define FIRST_LINE_COLUMN 2 /* after stack_id and depth */

/* A node of the tree of stacks. Nodes are numbered from 1, and 0 stands for none. */
typedef struct StackNode {
    int64_t caller;
    int64_t size;        /* how many exported stacks pass through it */
    int64_t main_callee; /* the one of the greatest size, so that a stack crosses few chains */
    int64_t first_line;  /* 0 until it has a chain */
    int64_t chain_end;   /* the line after its chain's last */
    int64_t chain_caller;
    bool is_exported;
} StackNode;

typedef struct StackTree {
    Capture *capture;
    int64_t id_offset; /* from a node's number to its stack's id */
    int64_t count;
    StackNode *nodes;
} StackTree;

static void add_columns(GString *sql, const SqlTable *table, bool with_types)
{
    for (const SqlColumn *column = table->columns + FIRST_LINE_COLUMN; column->name; column++)
        g_string_append_printf(sql, ", \"%s\" %s", column->name,
                               with_types ? sql_type_name(column->type) : "");
}

void stack_frames_declare(GString *sql, const SqlTable *table)
{
    g_string_append(sql, "CREATE TABLE copy.stack_lines(line_id INTEGER PRIMARY KEY");
    add_columns(sql, table, true);
    g_string_append(sql, ");"
                         "CREATE TABLE copy.stack_runs(stack_id INTEGER, first_depth INTEGER, "
                         "first_line_id INTEGER, last_line_id INTEGER, "
                         "PRIMARY KEY (stack_id, first_depth)) WITHOUT ROWID;"
                         "CREATE VIEW copy.stack_frames AS SELECT stack_id, "
                         "CAST(first_depth + line_id - first_line_id AS INTEGER) AS depth");
    add_columns(sql, table, false);
    g_string_append(sql, " FROM stack_runs CROSS JOIN stack_lines "
                         "ON line_id BETWEEN first_line_id AND last_line_id;");
}

static sqlite3_stmt *prepare(sqlite3 *connection, const char *sql)
{
    sqlite3_stmt *statement = NULL;
    sqlite3_prepare_v2(connection, sql, -1, &statement, NULL);
    return statement;
}

/* Runs an INSERT with its parameters. */
static bool insert(sqlite3_stmt *statement, const int64_t *values)
{
    for (int i = 0; i < sqlite3_bind_parameter_count(statement); i++)
        sqlite3_bind_int64(statement, i + 1, values[i]);
    sqlite3_step(statement);
    return statement && sqlite3_reset(statement) == SQLITE_OK;
}

static bool measure_tree(StackTree *tree, sqlite3 *connection)
{
    g_autoptr(sqlite3_stmt) exported = prepare(connection, "SELECT stack_id FROM copy.stacks");
    int status;
    while ((status = sqlite3_step(exported)) == SQLITE_ROW) {
        int64_t number = sqlite3_column_int64(exported, 0) - tree->id_offset;
        if (number > 0 && number <= tree->count)
            tree->nodes[number] = (StackNode){.size = 1, .is_exported = true};
    }
    for (int64_t number = tree->count; number > 0; number--) {
        StackNode *node = &tree->nodes[number];
        const StackRow *row = capture_find(tree->capture, STREAM_STACKS, number + tree->id_offset);
        node->size = row ? node->size : 0;
        if (!node->size || row->caller_distance <= 0 || row->caller_distance >= number ||
            !capture_find(tree->capture, STREAM_STACKS, row->id - row->caller_distance))
            continue;
        node->caller = number - row->caller_distance;
        StackNode *caller = &tree->nodes[node->caller];
        caller->size += node->size;
        if (node->size > tree->nodes[caller->main_callee].size)
            caller->main_callee = number;
    }
    return status == SQLITE_DONE;
}

/* The node's function, and one line for each that is inlined there; as in capture_expand_stack. */
static int64_t count_lines(const StackTree *tree, int64_t number)
{
    Capture *capture = tree->capture;
    const FrameRow *frame =
        capture_frame(capture, capture_stack(capture, number + tree->id_offset)->frame_id);
    const LocationRow *location = capture_location(capture, frame->location_id);
    int64_t count = 1;
    for (; location->caller_id > 0 && location->caller_id < location->id; count++)
        location = capture_location(capture, location->caller_id);
    return count;
}

/* Makes a chain from `leaf` outward, within what the leaf's stack lists. Returns its end. */
static int64_t make_chain(StackTree *tree, int64_t leaf, int64_t first_line)
{
    StackNode *nodes = tree->nodes;
    int64_t end = first_line, number = leaf, callee;
    do {
        nodes[number].first_line = end;
        end += count_lines(tree, number);
        callee = number;
        number = nodes[number].caller;
    } while (number && nodes[number].main_callee == callee &&
             end - first_line + count_lines(tree, number) <= STACK_ENTRY_LIMIT);
    for (int64_t member = leaf; member != number; member = nodes[member].caller) {
        nodes[member].chain_end = end;
        nodes[member].chain_caller = number;
    }
    return end;
}

static bool write_lines(StackTree *tree, sqlite3 *connection, const SqlTable *table)
{
    g_autoptr(GString) sql = g_string_new("INSERT INTO copy.stack_lines SELECT ?1 + depth");
    add_columns(sql, table, false);
    g_string_append(sql, " FROM main.stack_frames WHERE stack_id = ?2 LIMIT ?3");
    g_autoptr(sqlite3_stmt) statement = prepare(connection, sql->str);
    int64_t end = 1;
    for (int64_t number = tree->count; number > 0; number--) {
        if (!tree->nodes[number].size || tree->nodes[number].first_line)
            continue;
        int64_t first = end;
        end = make_chain(tree, number, first);
        if (!insert(statement, (int64_t[]){first, number + tree->id_offset, end - first}))
            return false;
    }
    return true;
}

static bool write_runs(const StackTree *tree, sqlite3 *connection)
{
    g_autoptr(sqlite3_stmt) statement =
        prepare(connection, "INSERT INTO copy.stack_runs VALUES (?, ?, ?, ?)");
    for (int64_t number = 1; number <= tree->count; number++) {
        const StackNode *node = &tree->nodes[tree->nodes[number].is_exported ? number : 0];
        for (int64_t depth = 0; node->first_line && depth < STACK_ENTRY_LIMIT;
             node = &tree->nodes[node->chain_caller]) {
            int64_t length = MIN(node->chain_end - node->first_line, STACK_ENTRY_LIMIT - depth);
            if (!insert(statement, (int64_t[]){number + tree->id_offset, depth, node->first_line,
                                               node->first_line + length - 1}))
                return false;
            depth += length;
        }
    }
    return true;
}

bool stack_frames_fill(sqlite3 *connection, const SqlTable *table, Capture *capture)
{
    int64_t id_offset = capture_first_id(capture, STREAM_STACKS) - 1;
    int64_t count = MAX(capture_last_id(capture, STREAM_STACKS) - id_offset, 0);
    g_autofree StackNode *nodes = g_new0(StackNode, count + 1);
    StackTree tree = {capture, id_offset, count, nodes};
    return measure_tree(&tree, connection) && write_lines(&tree, connection, table) &&
           write_runs(&tree, connection);
}
