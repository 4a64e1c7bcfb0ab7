/* The columns that several SQL tables share. */
#pragma once

#include <stddef.h>

#include "sql/getters.h"

#define AT(Row, field) offsetof(Row, field)
#define LANE AT(Span, lane)

// clang-format off
#define THREAD_COLUMNS(offset, role, id_role) \
    {"pid", SQL_INTEGER, get_thread_pid, offset, role, "As the recorder saw it"}, \
    {"tid", SQL_INTEGER, get_thread_tid, offset, role, "As the recorder saw it"}, \
    {"process_id", SQL_INTEGER, get_thread_process_id, offset, role, "Survives a pid's reuse"}, \
    {"thread_id", SQL_INTEGER, get_id_or_null, offset, id_role, "Survives a tid's reuse"}
#define LANE_THREAD_COLUMNS THREAD_COLUMNS(LANE, ROLE_OF_LANE, ROLE_LANE)
#define PROCESS_COLUMNS(offset) \
    {"pid", SQL_INTEGER, get_process_pid, offset, 0, "As the recorder saw it"}, \
    {"process_id", SQL_INTEGER, get_id_or_null, offset, 0, "Survives a pid's reuse"}
#define TIME_COLUMN \
    {"time", SQL_INTEGER, NULL, AT(Span, start_ns), ROLE_START, "ns on CLOCK_MONOTONIC"}
#define SPAN_COLUMNS \
    {"start", SQL_INTEGER, NULL, AT(Span, start_ns), ROLE_START, "ns on CLOCK_MONOTONIC"}, \
    {"duration", SQL_INTEGER, NULL, AT(Span, duration_ns), 0, "ns"}, \
    {"end_time", SQL_INTEGER, get_span_end, 0, ROLE_END_TIME, "start + duration, with an index"}
#define FUNCTION_ID_COLUMNS(offset) \
    {"function", SQL_TEXT, get_function_name, offset, 0, "Demangled, without parameters"}, \
    {"function_id", SQL_INTEGER, get_id_or_null, offset, 0, "Tells overloads apart"}, \
    {"module", SQL_TEXT, get_function_module, offset, 0, "The last part of the path"}
// clang-format on
