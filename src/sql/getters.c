#include "sql/getters.h"

#include "analysis/events/event.h"
#include "analysis/query/label.h"
#include "analysis/scheduling/wait.h"
#include "store/event_names/name.h"

/* Most getters need only one of their two parameters. */
#define GETTER(name) Cell name(const SqlRow *row G_GNUC_UNUSED, int64_t field G_GNUC_UNUSED)

static Cell text_or_null(const char *text)
{
    return cell_if(*text, cell_text(text));
}

GETTER(get_id_or_null)
{
    return cell_id(field);
}

GETTER(get_core_or_null)
{
    return cell_if(field >= 0, cell_integer(field));
}

GETTER(get_flag)
{
    return cell_integer(field != 0);
}

GETTER(get_span_end)
{
    return cell_integer(span_end_ns(row->row));
}

GETTER(get_thread_tid)
{
    return cell_id(capture_thread(row->filter->capture, field)->tid);
}

GETTER(get_thread_process_id)
{
    return cell_id(capture_thread(row->filter->capture, field)->process_id);
}

GETTER(get_thread_pid)
{
    return get_process_pid(row, capture_thread(row->filter->capture, field)->process_id);
}

GETTER(get_process_pid)
{
    return cell_id(capture_process(row->filter->capture, field)->pid);
}

GETTER(get_counter_name)
{
    return cell_text(capture_counter_name(row->filter->capture, field)->name);
}

GETTER(get_counter_process_id)
{
    return cell_id(capture_counter_name(row->filter->capture, field)->process_id);
}

GETTER(get_counter_pid)
{
    return get_process_pid(row, capture_counter_name(row->filter->capture, field)->process_id);
}

GETTER(get_module_name)
{
    return text_or_null(label_module(row->filter->capture, field));
}

GETTER(get_module_path)
{
    return cell_text(capture_module(row->filter->capture, field)->path);
}

GETTER(get_module_build_id)
{
    return text_or_null(capture_module(row->filter->capture, field)->build_id);
}

GETTER(get_module_has_symbols)
{
    return cell_integer(capture_module(row->filter->capture, field)->has_symbols != 0);
}

GETTER(get_module_has_lines)
{
    return cell_integer(capture_module(row->filter->capture, field)->has_lines != 0);
}

GETTER(get_module_problem)
{
    return text_or_null(capture_module(row->filter->capture, field)->problem);
}

GETTER(get_file_path)
{
    return text_or_null(capture_file(row->filter->capture, field)->path);
}

GETTER(get_function_name)
{
    return text_or_null(capture_function(row->filter->capture, field)->name);
}

GETTER(get_function_module)
{
    return get_module_name(row, capture_function(row->filter->capture, field)->module_id);
}

GETTER(get_site_format)
{
    return cell_text(capture_site(row->filter->capture, field)->format);
}

GETTER(get_site_color)
{
    return cell_integer(capture_site(row->filter->capture, field)->color);
}

GETTER(get_site_source)
{
    return cell_text(capture_site(row->filter->capture, field)->source == SITE_BRACKET ? "bracket"
                                                                                       : "api");
}

GETTER(get_event_name)
{
    const EventRow *event = row->row;
    name_format(row->text, capture_site(row->filter->capture, field), event->first_argument,
                event->more_arguments);
    return cell_text(row->text->str);
}

GETTER(get_marker_name)
{
    const MarkerRow *marker = row->row;
    name_format(row->text, capture_site(row->filter->capture, field), marker->first_argument,
                marker->more_arguments);
    return cell_text(row->text->str);
}

GETTER(get_event_parent_id)
{
    return cell_id(row->parent_id);
}

GETTER(get_event_self)
{
    return cell_integer(event_self_ns(row->row));
}

GETTER(get_event_execution)
{
    return cell_if(has_scheduling(row->filter->capture),
                   cell_integer(event_execution_ns(row->row)));
}

GETTER(get_event_stall)
{
    return cell_if(has_scheduling(row->filter->capture), cell_integer(event_stall_ns(row->row)));
}

GETTER(get_state_name)
{
    return cell_text(label_thread_state(field));
}

GETTER(get_waker_kind)
{
    if (field == WAKER_INTERRUPT || field == WAKER_TIMER)
        return cell_text("interrupt");
    return cell_if(field == WAKER_THREAD, cell_text("thread"));
}

GETTER(get_waker_detail)
{
    if (field == WAKER_TIMER)
        return cell_text("timer");
    return get_waker_kind(row, field);
}

GETTER(get_wait_reason)
{
    return cell_text(wait_reason_name(row->row));
}

GETTER(get_system_call)
{
    return cell_text(wait_system_call(row->filter, row->row));
}

GETTER(get_entry_depth)
{
    return cell_integer(row->depth);
}

GETTER(get_entry_function)
{
    return cell_text(label_stack_entry(row->filter, row->entry));
}

GETTER(get_entry_function_id)
{
    return cell_id(row->entry->location->function_id);
}

GETTER(get_entry_module)
{
    return get_module_name(row, row->entry->frame->module_id);
}

GETTER(get_entry_module_id)
{
    return cell_id(row->entry->frame->module_id);
}

GETTER(get_entry_file)
{
    return get_file_path(row, row->entry->location->file_id);
}

GETTER(get_entry_line)
{
    return cell_id(row->entry->location->line);
}

GETTER(get_entry_inlined)
{
    return cell_integer(row->entry->inlined);
}

GETTER(get_entry_address)
{
    return cell_integer(row->entry->frame->address);
}

GETTER(get_entry_in_kernel)
{
    return cell_integer(capture_module(row->filter->capture, row->entry->frame->module_id)->kind ==
                        MODULE_KERNEL);
}
