/* tickscope predict: the frames if some work were faster. */
#include "analysis/predict/question.h"
#include "analysis/query/view.h"
#include "base/duration.h"
#include "base/text.h"
#include "cli/command.h"

static const char examples[] =
    "Examples:\n"
    "  tickscope predict game.tks --faster 'update_physics=50%'\n"
    "  tickscope predict game.tks --faster 'Draw *=30%' --faster 'cull=100%' --cores 8\n"
    "  tickscope predict game.tks --without-lock g_world\n"
    "\"tickscope report FILE speedups\" ranks what is worth making faster.\n";

extern const View prediction_view;

static const Parameter parameters[] = {QUESTION_PARAMETERS, {0}};

/* A run is one frame, so its statistics are all the same. */
static void print_whole_run(const Table *table)
{
    printf("The whole run took %s, and is predicted to take %s (%s to %s): a gain of %.1f%%\n\n",
           duration_format(table_cell(table, 0, "before").integer).text,
           duration_format(table_cell(table, 0, "after").integer).text,
           duration_format(table_cell(table, 0, "low").integer).text,
           duration_format(table_cell(table, 0, "high").integer).text,
           table_cell(table, 0, "gain").real);
    for (guint i = 0; i < table->notes->len; i++) {
        g_autofree char *note = text_for_terminal(table->notes->pdata[i]);
        printf("%s\n", note);
    }
}

static int run(const Invocation *call)
{
    if (call->operand_count != 1)
        return COMMAND_FAIL(
            "predict needs one capture; try \"tickscope predict game.tks --faster 'update=50%%'\"");

    g_autoptr(GError) error = NULL;
    g_autoptr(Capture) capture = capture_open(call->operands[0], &error);
    g_autoptr(Table) table =
        capture ? view_run(&prediction_view, capture, call->options.given, NULL, &error) : NULL;
    if (table && call->format == TABLE_AS_TEXT && table_cell(table, 0, "frames").type == CELL_NULL)
        print_whole_run(table);
    else if (table)
        output_table(table, call->format);
    return output_finish(capture, error);
}

const Command predict_command = {.name = "predict",
                                 .summary =
                                     "Predict the frames if a function or an event were faster",
                                 .usage = "FILE",
                                 .examples = examples,
                                 .parameters = {parameters, range_parameters, format_parameters},
                                 .run = run};
