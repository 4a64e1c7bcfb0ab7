/* GLib's parser of command lines is not used, since it takes --flag=false for --flag. */
#include "cli/command.h"

#include <errno.h>

#include "record/launch.h"

/* The choices are in the order of TableFormat. */
const Parameter format_parameters[] = {
    {"format", PARAMETER_CHOICE, "How to print the table", "text", "text|csv|json"}, {0}};

static void print_option(const Parameter *parameter)
{
    static const char *const value_names[] = {
        [PARAMETER_TEXT] = "TEXT",     [PARAMETER_LIST] = "LIST",    [PARAMETER_LINES] = "TEXT",
        [PARAMETER_INTEGER] = "N",     [PARAMETER_MEGABYTES] = "MB", [PARAMETER_COUNT] = "N",
        [PARAMETER_DURATION] = "TIME", [PARAMETER_FLAG] = NULL};
    const char *value = parameter->value_name ? parameter->value_name
                        : parameter->choices  ? parameter->choices
                                              : value_names[parameter->kind];
    g_autofree char *form = g_strconcat(g_str_equal(parameter->name, "output") ? "-o, --" : "--",
                                        parameter->name, value ? "=" : "", value, NULL);
    printf("  %-26s  %s", form, parameter->help);
    if (parameter->fallback)
        printf(" (%s)", parameter->fallback);
    puts(parameter->kind == PARAMETER_LINES ? "; repeatable" : "");
}

int command_print_help(const Command *command)
{
    printf("Usage:\n  tickscope %s [OPTION...] %s\n\n%s\n\nOptions:\n", command->name,
           command->usage, command->summary);
    Options all = {0};
    memcpy(all.tables, command->parameters, sizeof all.tables);
    for (int i = 0; i < OPTIONS_TABLE_LIMIT; i++) {
        for (const Parameter *parameter = all.tables[i]; parameter && parameter->name;
             parameter++) {
            if (parameter->help && options_find(&all, parameter->name) == parameter)
                print_option(parameter);
        }
    }
    printf("  %-26s  Show this help\n\n%s", "-h, --help", command->examples);
    return output_finish(NULL, NULL);
}

/* Returns NULL if `word` names no option. */
static const Parameter *find_option(const Command *command, const Options *options,
                                    const char *word)
{
    if (!g_str_has_prefix(word, "--"))
        return g_str_equal(word, "-o") ? options_find(options, "output") : NULL;
    g_autofree char *name = g_strndup(word + 2, strcspn(word + 2, "="));
    const Parameter *own = options_find(options, name);
    return own || !command->find_passed_option ? own : command->find_passed_option(name);
}

/* Leaves `*word` at the option's last word. */
static bool take_option(Options *options, const Parameter *parameter, char ***word, GError **error)
{
    const char *sign = strchr(**word, '=');
    const char *value = sign ? sign + 1 : parameter->kind == PARAMETER_FLAG ? "1" : *++*word;
    if (!value)
        return error_set(error, "--%s needs a value", parameter->name);
    const char *separator = parameter->kind == PARAMETER_LIST    ? ","
                            : parameter->kind == PARAMETER_LINES ? "\n"
                                                                 : NULL;
    const char *earlier = separator ? g_hash_table_lookup(options->given, parameter->name) : NULL;
    g_autofree char *list = earlier ? g_strjoin(separator, earlier, value, NULL) : NULL;
    options_set(options->given, parameter->name, list ? list : value);
    return true;
}

static bool read_words(const Command *command, Invocation *call, bool *wants_help, GError **error)
{
    bool in_options = true;
    for (char **word = call->words; *word; word++) {
        bool has_dash = in_options && **word == '-' && (*word)[1];
        const Parameter *parameter = has_dash ? find_option(command, &call->options, *word) : NULL;
        if (parameter) {
            if (!take_option(&call->options, parameter, &word, error))
                return false;
        } else if (has_dash && g_str_equal(*word, "--")) {
            in_options = false;
        } else if (has_dash && g_strv_contains((const char *[]){"--help", "-h", NULL}, *word)) {
            *wants_help = true;
        } else if (has_dash && g_strcmp0(*word, command->divider) != 0 && !strchr(*word, '\n')) {
            /* A word of several lines is no option, but SQL that opens with a comment. */
            return error_set(error, "there is no option %s", *word);
        } else {
            call->operands[call->operand_count++] = *word;
            in_options &= !command->runs_program;
        }
    }
    return true;
}

int command_run(const Command *command, char **words)
{
    g_autoptr(GHashTable) given = options_new();
    g_autofree char **operands = g_new0(char *, g_strv_length(words) + 1);
    Invocation call = {.options.given = given, .operands = operands, .words = words};
    memcpy(call.options.tables, command->parameters, sizeof call.options.tables);
    g_autofree char *program = g_strconcat("tickscope ", command->name, NULL);
    g_set_prgname(program);

    g_autoptr(GError) error = NULL;
    bool wants_help = false;
    if (!read_words(command, &call, &wants_help, &error))
        say("%s; see \"%s --help\"", error->message, program);
    else if (wants_help)
        return command->print_help ? command->print_help(&call) : command_print_help(command);
    else if (!options_check(&call.options, &error))
        say("%s", error->message);
    if (error)
        return command->runs_program ? STATUS_RECORDER_FAILED : STATUS_FAILED;
    if (options_find(&call.options, "format") == format_parameters) {
        call.format = options_number(&call.options, "format");
        g_hash_table_remove(given, "format");
    }
    return command->run(&call);
}

int output_finish(const Capture *capture, const GError *error)
{
    if (fflush(stdout) != 0 || ferror(stdout)) {
        say("cannot write the output: %s; send it somewhere else", g_strerror(errno));
        return STATUS_FAILED;
    }
    if (error) {
        say("%s", error->message);
        return STATUS_FAILED;
    }
    if (capture && capture_damage(capture))
        say("warning: %s", capture_damage(capture));
    return 0;
}

void output_table(const Table *table, TableFormat format)
{
    table_write(table, format, stdout);
    output_notes(table, format);
}

void output_notes(const Table *table, TableFormat format)
{
    for (guint i = 0; format != TABLE_AS_TEXT && i < table->notes->len; i++)
        say("%s", (char *)table->notes->pdata[i]);
}
