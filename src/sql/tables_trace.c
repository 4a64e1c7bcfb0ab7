#include "sql/tables_trace.h"

#include "analysis/instructions/walk.h"
#include "sql/columns.h"

static const CodeRow *code_of(const SqlRow *row)
{
    return ((const Walk *)row->row)->code;
}

static int64_t function_id_of(const SqlRow *row)
{
    return code_outer_location(row->filter->capture, code_of(row))->function_id;
}

static const LocationRow *location_of(const SqlRow *row)
{
    return code_location(row->filter->capture, code_of(row));
}

static Cell text_of(const SqlRow *row)
{
    return cell_text(g_string_assign(row->text, code_text(code_of(row)).text)->str);
}

#define GETTER(name, cell)                                                                         \
    static Cell name(const SqlRow *row, int64_t field)                                             \
    {                                                                                              \
        (void)field;                                                                               \
        return cell;                                                                               \
    }
GETTER(get_address, cell_integer(code_of(row)->address))
GETTER(get_function, get_function_name(row, function_id_of(row)))
GETTER(get_function_id, cell_id(function_id_of(row)))
GETTER(get_module, get_function_module(row, function_id_of(row)))
GETTER(get_file, get_file_path(row, location_of(row)->file_id))
GETTER(get_line, cell_id(location_of(row)->line))
GETTER(get_text, text_of(row))
GETTER(get_is_write, cell_integer(((const Walk *)row->row)->is_write))

// clang-format off
const SqlColumn instructions_columns[] = {
    {"seq", SQL_INTEGER, NULL, AT(Walk, seq), ROLE_START, "Its place in the trace, from 0"},
    {"address", SQL_INTEGER, get_address, 0, 0, "In the process"},
    {"function", SQL_TEXT, get_function, 0, 0, "That its bytes lie in"},
    {"function_id", SQL_INTEGER, get_function_id, 0, 0, "Tells overloads apart"},
    {"text", SQL_TEXT, get_text, 0, 0, "Disassembled, in Intel's syntax"},
    {"module", SQL_TEXT, get_module, 0, 0, "The last part of the path"},
    {"file", SQL_TEXT, get_file, 0, 0, "Of its source line, which may have been inlined"},
    {"line", SQL_INTEGER, get_line, 0, 0, "In that file"},
    {0}};

const SqlColumn memory_accesses_columns[] = {
    {"seq", SQL_INTEGER, NULL, AT(Walk, seq), ROLE_START, "The instruction's"},
    {"address", SQL_INTEGER, NULL, AT(Walk, access.address), 0, "Of the lowest byte"},
    {"size", SQL_INTEGER, NULL, AT(Walk, access.size_bytes), 0, "Bytes; a whole string for rep"},
    {"is_write", SQL_INTEGER, get_is_write, 0, 0, "An update is a read and then a write"},
    {0}};
// clang-format on
