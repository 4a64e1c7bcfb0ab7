#include "support/prediction.h"

#include "base/duration.h"

Table *ask(Capture *capture, const char *view, const char *words, GError **error)
{
    g_autoptr(GHashTable) options = options_new();
    g_auto(GStrv) pairs = g_strsplit(words, ";", 0);
    for (char **pair = pairs; *pair; pair++) {
        g_auto(GStrv) parts = g_strsplit(*pair, " ", 2);
        options_set(options, parts[0], parts[1]);
    }
    return view_run(view_find(view, NULL), capture, options, NULL, error);
}

static double cell_ms(const Table *table, int row, const char *key)
{
    assert_non_null(table);
    return (double)table_cell(table, row, key).integer / MILLISECOND_NS;
}

double predicted_ms(Capture *capture, const char *words, int row, const char *key)
{
    g_autoptr(Table) table = ask(capture, "prediction", words, NULL);
    return cell_ms(table, row, key);
}

void assert_says(Capture *capture, const char *view, const char *words, const char *expected)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Table) table = ask(capture, view, words, &error);
    g_autoptr(GString) text = g_string_new(error ? error->message : "");
    for (guint i = 0; table && i < table->notes->len; i++)
        g_string_append_printf(text, "%s\n", (char *)table->notes->pdata[i]);
    if (!strstr(text->str, expected))
        fail_msg("\"%s\" is not in: %s", expected, text->str);
}

Capture *title_of(void (*frame)(Schedule *, int), int core_count)
{
    Schedule schedule = schedule_start(core_count);
    for (int i = 0; i < FRAME_COUNT; i++) {
        frame_begin(&schedule);
        frame(&schedule, i);
        frame_end(&schedule);
    }
    Capture *capture = schedule_finish(&schedule);
    g_autoptr(Table) table = ask(capture, "prediction", "", NULL);
    for (int row = MEAN; row <= MAX_ROW; row++)
        assert_float_equal(cell_ms(table, row, "after"), cell_ms(table, row, "before"), 0.001);
    return capture;
}

void start_job(Schedule *schedule, int thread, double length_ms)
{
    wait_until(schedule, thread, schedule->now_ms[MAIN], FOR_THREAD(MAIN));
    work(schedule, thread, STREAM, length_ms);
}

void join_job(Schedule *schedule, int thread)
{
    if (schedule->now_ms[thread] > schedule->now_ms[MAIN])
        wait_until(schedule, MAIN, schedule->now_ms[thread], FOR_THREAD(thread));
}
