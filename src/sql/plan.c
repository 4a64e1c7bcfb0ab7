#include "sql/plan.h"

#include <math.h>

#include "analysis/instructions/walk.h"

/* A plan is text with two characters for each value: 'A' plus the column, and '=', '<' or '>'. */
#define NEEDS_PARENTS 1

static char comparison_of(unsigned char operation)
{
    switch (operation) {
    case SQLITE_INDEX_CONSTRAINT_EQ:
        return '=';
    case SQLITE_INDEX_CONSTRAINT_LE:
    case SQLITE_INDEX_CONSTRAINT_LT:
        return '<';
    case SQLITE_INDEX_CONSTRAINT_GE:
    case SQLITE_INDEX_CONSTRAINT_GT:
        return '>';
    default:
        return 0;
    }
}

static bool has_index(const SqlTable *table, const SqlColumn *column)
{
    bool is_dictionary = table->source == SOURCE_DICTIONARY || table->source == SOURCE_LIST;
    return column->role == ROLE_OF_LANE ||
           (is_dictionary && column->role == ROLE_NONE && column->type != SQL_REAL);
}

static bool can_use(const SqlTable *table, sqlite3_index_info *info, int number)
{
    const struct sqlite3_index_constraint *constraint = &info->aConstraint[number];
    char comparison = comparison_of(constraint->op);
    if (!constraint->usable || constraint->iColumn < 0 || !comparison)
        return false;
    const SqlColumn *column = &table->columns[constraint->iColumn];
    if (has_index(table, column))
        return comparison == '=' &&
               sqlite3_stricmp(sqlite3_vtab_collation(info, number), "BINARY") == 0;
    if (column->role == ROLE_START || column->role == ROLE_END_TIME || column->role == ROLE_DEPTH)
        return true;
    return column->role != ROLE_NONE && comparison == '=';
}

/* Guesses the rows that a plan reads. What matters is the order of the guesses: a lookup by id
 * beats a closed range of time, which beats a lane, which beats a range that is open at one end. */
static double guess_rows(VirtualTable *table, const char *plan)
{
    const SqlTable *schema = table->schema;
    double rows = schema->source == SOURCE_TIMED
                      ? capture_row_count(table->filter->capture, schema->stream)
                      : virtual_table_last_id(table);
    if (schema->source == SOURCE_INSTRUCTIONS || schema->source == SOURCE_ACCESSES)
        rows = MAX(trace_of(table->filter->capture)->instruction_count, 0);
    rows += 100;
    bool has_low = false, has_high = false, has_lane = false;
    for (; *plan; plan += 2) {
        SqlRole role = schema->columns[plan[0] - 'A'].role;
        if (role == ROLE_ID || role == ROLE_PARENT) {
            rows = MIN(rows, role == ROLE_ID ? 1 : 8);
        } else if (role == ROLE_START || role == ROLE_END_TIME) {
            has_low |= plan[1] != '<';
            has_high |= plan[1] != '>';
        } else {
            has_lane |= role != ROLE_DEPTH;
        }
    }
    rows = has_low && has_high ? cbrt(rows) : has_low || has_high ? rows * 0.7 : rows;
    rows /= has_lane ? 4 : 1;
    return MAX(rows, 1) * (schema->source == SOURCE_STACK_ENTRIES ? 16 : 1);
}

int plan_choose(sqlite3_vtab *base, sqlite3_index_info *info)
{
    VirtualTable *table = (VirtualTable *)base;
    const SqlColumn *columns = table->schema->columns;
    g_autoptr(GString) plan = g_string_new(NULL);
    for (int i = 0; i < info->nConstraint; i++) {
        if (!can_use(table->schema, info, i))
            continue;
        g_string_append_c(plan, 'A' + info->aConstraint[i].iColumn);
        g_string_append_c(plan, comparison_of(info->aConstraint[i].op));
        info->aConstraintUsage[i].argvIndex = plan->len / 2;
    }
    for (int i = 0; columns[i].name; i++) {
        if (columns[i].role == ROLE_PARENT && info->colUsed >> i & 1)
            info->idxNum = NEEDS_PARENTS;
    }
    const struct sqlite3_index_orderby *order = info->aOrderBy;
    info->orderByConsumed = info->nOrderBy == 1 && !order->desc && order->iColumn >= 0 &&
                            columns[order->iColumn].role == ROLE_START &&
                            !schema_of(table->schema->stream)->is_unordered;
    info->idxStr = sqlite3_mprintf("%s", plan->str);
    info->needToFreeIdxStr = true;
    info->estimatedCost = guess_rows(table, plan->str);
    info->estimatedRows = (sqlite3_int64)info->estimatedCost;
    return info->idxStr ? SQLITE_OK : SQLITE_NOMEM;
}

/* The value as a column of `type` compares with it; null if that is beyond an index. */
static Cell comparable(sqlite3_value *value, SqlType type)
{
    if (type == SQL_TEXT)
        return sqlite3_value_type(value) == SQLITE_TEXT
                   ? cell_text((const char *)sqlite3_value_text(value))
                   : cell_null();
    if (sqlite3_value_type(value) == SQLITE_INTEGER)
        return cell_integer(sqlite3_value_int64(value));
    /* Reading text as a number changes the value, which the statement may use again. */
    sqlite3_value *copy = sqlite3_value_dup(value);
    int numeric_type = copy ? sqlite3_value_numeric_type(copy) : SQLITE_NULL;
    /* Cutting off a fraction loses no row, as bounds are inclusive and columns not negative. */
    Cell cell = cell_if(numeric_type == SQLITE_INTEGER || numeric_type == SQLITE_FLOAT,
                        cell_integer(copy ? sqlite3_value_int64(copy) : 0));
    sqlite3_value_free(copy);
    return cell;
}

Limits plan_limits(VirtualTable *table, int flags, const char *plan, int value_count,
                   sqlite3_value **values)
{
    Limits limits = {.needs_parents = flags & NEEDS_PARENTS};
    for (size_t role = 0; role < G_N_ELEMENTS(limits.of); role++)
        limits.of[role] = (Interval){0, TIME_LIMIT_NS};
    for (int i = 0; i < value_count; i++, plan += 2) {
        const SqlColumn *column = &table->schema->columns[plan[0] - 'A'];
        limits.nothing |= sqlite3_value_type(values[i]) == SQLITE_NULL;
        Cell value = comparable(values[i], column->type);
        if (value.type == CELL_NULL)
            continue;
        if (has_index(table->schema, column)) {
            const GArray *ids = virtual_table_lookup(table, plan[0] - 'A', value);
            if (!limits.candidates || ids->len < limits.candidates->len)
                limits.candidates = ids;
            limits.nothing |= ids->len == 0;
            continue;
        }
        Interval *interval = &limits.of[column->role];
        if (plan[1] != '<')
            interval->low = MAX(interval->low, value.integer);
        if (plan[1] != '>')
            interval->high = MIN(interval->high, value.integer);
        limits.nothing |= interval->low > interval->high;
    }
    return limits;
}
