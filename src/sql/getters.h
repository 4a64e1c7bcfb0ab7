/* The values of SQL columns that are more than a field of a row. */
#pragma once

#include "sql/schema.h"

/* From a plain number, or a span. */
SqlGetter get_id_or_null;
SqlGetter get_core_or_null;
SqlGetter get_flag;
SqlGetter get_span_end;

/* From a thread id. */
SqlGetter get_thread_tid;
SqlGetter get_thread_process_id;
SqlGetter get_thread_pid;

/* From a process id. */
SqlGetter get_process_pid;

/* From a counter's id. */
SqlGetter get_counter_name;
SqlGetter get_counter_process_id;
SqlGetter get_counter_pid;

/* From a module id, or a file id. */
SqlGetter get_module_name;
SqlGetter get_module_path;
SqlGetter get_module_build_id;
SqlGetter get_module_has_symbols;
SqlGetter get_module_has_lines;
SqlGetter get_module_problem;
SqlGetter get_file_path;

/* From a function id. */
SqlGetter get_function_name;
SqlGetter get_function_module;

/* From a site id. */
SqlGetter get_site_format;
SqlGetter get_site_color;
SqlGetter get_site_source;

/* Of an event or a marker. */
SqlGetter get_event_name;
SqlGetter get_marker_name;
SqlGetter get_event_parent_id;
SqlGetter get_event_self;
SqlGetter get_event_execution;
SqlGetter get_event_stall;

/* Of a thread state. */
SqlGetter get_state_name;
SqlGetter get_waker_kind;
SqlGetter get_waker_detail;
SqlGetter get_wait_reason;
SqlGetter get_system_call;

/* Of a stack entry. */
SqlGetter get_entry_depth;
SqlGetter get_entry_function;
SqlGetter get_entry_function_id;
SqlGetter get_entry_module;
SqlGetter get_entry_module_id;
SqlGetter get_entry_file;
SqlGetter get_entry_line;
SqlGetter get_entry_inlined;
SqlGetter get_entry_address;
SqlGetter get_entry_in_kernel;
