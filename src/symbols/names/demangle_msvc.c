#include "symbols/names/demangle_msvc.h"

#include <glib.h>
#include <inttypes.h>

#define REFERENCE_LIMIT 10
#define DEPTH_LIMIT 48
/* References let a short symbol stand for a very long name. */
#define TEXT_BUDGET_BYTES (1 << 20)

/* Earlier names or types, which a digit repeats. */
typedef struct References {
    const char *items[REFERENCE_LIMIT];
    int count;
} References;

typedef struct Parser {
    const char *at;
    bool has_failed;
    int depth;
    size_t spent_bytes;
    References names;
    References types;
    GStringChunk *text;
} Parser;

/* By the digit or letter after "?", and after "?_". */
static const char *const operators[36] = {
    NULL, NULL, " new", " delete", "=", ">>", "<<", "!",   "==", "!=", "[]", NULL,
    "->", "*",  "++",   "--",      "-", "+",  "&",  "->*", "/",  "%",  "<",  "<=",
    ">",  ">=", ",",    "()",      "~", "^",  "|",  "&&",  "||", "*=", "+=", "-="};
static const char *const special_names[36] = {"operator/=",
                                              "operator%=",
                                              "operator>>=",
                                              "operator<<=",
                                              "operator&=",
                                              "operator|=",
                                              "operator^=",
                                              [13] = "`vbase dtor'",
                                              "`vector deleting dtor'",
                                              "`default ctor closure'",
                                              "`scalar deleting dtor'",
                                              "`vector ctor iterator'",
                                              "`vector dtor iterator'",
                                              [30] = "operator new[]",
                                              "operator delete[]"};

/* By the letter, and by the letter after "_". */
static const char *const basic_types[26] = {
    [2] = "signed char", "char", "unsigned char", "short",        "unsigned short", "int",
    "unsigned int",      "long", "unsigned long", [12] = "float", "double",         "long double",
    [23] = "void"};
static const char *const extended_types[26] = {
    [9] = "__int64",   "unsigned __int64", [13] = "bool",   [16] = "char8_t",
    [18] = "char16_t", [20] = "char32_t",  [22] = "wchar_t"};

static const char *fail(Parser *parser)
{
    parser->has_failed = true;
    parser->at = "";
    return "";
}

static G_GNUC_PRINTF(2, 3) const char *format(Parser *parser, const char *pattern, ...)
{
    if (parser->has_failed || parser->spent_bytes > TEXT_BUDGET_BYTES)
        return fail(parser);
    va_list arguments;
    va_start(arguments, pattern);
    g_autofree char *text = g_strdup_vprintf(pattern, arguments);
    va_end(arguments);
    parser->spent_bytes += strlen(text) + 1;
    return g_string_chunk_insert(parser->text, text);
}

static bool skip(Parser *parser, const char *prefix)
{
    bool has_prefix = g_str_has_prefix(parser->at, prefix);
    parser->at += has_prefix ? strlen(prefix) : 0;
    return has_prefix;
}

static char take(Parser *parser)
{
    return *(*parser->at ? parser->at++ : fail(parser));
}

static const char *take_from_table(Parser *parser, const char *const *table, bool has_digits)
{
    char code = take(parser);
    const char *text = has_digits && g_ascii_isdigit(code) ? table[code - '0']
                       : g_ascii_isupper(code) ? table[code - 'A' + (has_digits ? 10 : 0)]
                                               : NULL;
    return text ? text : fail(parser);
}

static const char *take_reference(Parser *parser, const References *references)
{
    int index = take(parser) - '0';
    return index < references->count ? references->items[index] : fail(parser);
}

static const char *remember_name(Parser *parser, const char *name)
{
    References *names = &parser->names;
    for (int i = 0; i < names->count; i++) {
        if (g_str_equal(names->items[i], name))
            return name;
    }
    if (names->count < REFERENCE_LIMIT)
        names->items[names->count++] = name;
    return name;
}

static const char *take_number(Parser *parser)
{
    const char *sign = skip(parser, "?") ? "-" : "";
    uint64_t value = 0;
    if (g_ascii_isdigit(*parser->at))
        return format(parser, "%s%d", sign, take(parser) - '0' + 1);
    while (*parser->at >= 'A' && *parser->at <= 'P')
        value = value << 4 | (take(parser) - 'A');
    return skip(parser, "@") ? format(parser, "%s%" PRIu64, sign, value) : fail(parser);
}

static const char *take_identifier(Parser *parser)
{
    size_t length = strcspn(parser->at, "@");
    const char *name = format(parser, "%.*s", (int)length, parser->at);
    parser->at += parser->has_failed ? 0 : length;
    return length && skip(parser, "@") ? remember_name(parser, name) : fail(parser);
}

static const char *take_operator(Parser *parser)
{
    if (skip(parser, "_"))
        return take_from_table(parser, special_names, true);
    return format(parser, "operator%s", take_from_table(parser, operators, true));
}

static const char *take_type(Parser *parser);

/* A template has references of its own. */
static const char *take_template(Parser *parser)
{
    References names = parser->names, types = parser->types;
    parser->names.count = parser->types.count = 0;
    const char *name = skip(parser, "?") ? take_operator(parser) : take_identifier(parser);
    const char *list = "";
    while (!parser->has_failed && !skip(parser, "@")) {
        if (skip(parser, "$$V") || skip(parser, "$$Z") || skip(parser, "$S"))
            continue;
        const char *argument = skip(parser, "$0") ? take_number(parser) : take_type(parser);
        list = format(parser, "%s%s%s", list, *list ? ", " : "", argument);
    }
    parser->names = names;
    parser->types = types;
    return format(parser, "%s<%s>", name, list);
}

static const char *take_name_part(Parser *parser)
{
    if (g_ascii_isdigit(*parser->at))
        return take_reference(parser, &parser->names);
    if (skip(parser, "?$"))
        return remember_name(parser, take_template(parser));
    if (skip(parser, "?A")) {
        take_identifier(parser);
        return "`anonymous namespace'";
    }
    return *parser->at == '?' ? fail(parser) : take_identifier(parser);
}

/* Scopes come innermost first. */
static const char *qualify(Parser *parser, const char *name)
{
    while (!parser->has_failed && !skip(parser, "@"))
        name = format(parser, "%s::%s", take_name_part(parser), name);
    return name;
}

static const char *take_qualifiers(Parser *parser)
{
    static const char *const qualifiers[26] = {"", " const", " volatile", " const volatile"};
    parser->at += strspn(parser->at, "EFI");
    return take_from_table(parser, qualifiers, false);
}

/* Takes a calling convention, a result and parameters, and returns the parameters. */
static const char *take_function_type(Parser *parser, const char **result)
{
    take(parser);
    *result = skip(parser, "@") ? "" : take_type(parser);
    const char *list = "";
    bool is_over = skip(parser, "X");
    while (!is_over && !parser->has_failed && !skip(parser, "@")) {
        const char *start = parser->at;
        is_over = skip(parser, "Z");
        const char *type = is_over                   ? "..."
                           : g_ascii_isdigit(*start) ? take_reference(parser, &parser->types)
                                                     : take_type(parser);
        if (!parser->has_failed && parser->at - start > 1 && parser->types.count < REFERENCE_LIMIT)
            parser->types.items[parser->types.count++] = type;
        list = format(parser, "%s%s%s", list, *list ? ", " : "", type);
    }
    return skip(parser, "Z") || skip(parser, "_E") ? list : fail(parser);
}

static const char *take_qualified_type(Parser *parser, const char *suffix)
{
    if (skip(parser, "6")) {
        const char *result;
        const char *parameters = take_function_type(parser, &result);
        return format(parser, "%s (%s)(%s)", result, suffix, parameters);
    }
    const char *qualifiers = take_qualifiers(parser);
    return format(parser, "%s%s%s", take_type(parser), qualifiers, suffix);
}

static const char *take_type_within_depth(Parser *parser)
{
    static const char *const indirections[][2] = {{"A", "&"},
                                                  {"P", "*"},
                                                  {"Q", "* const"},
                                                  {"R", "* volatile"},
                                                  {"S", "* const volatile"},
                                                  {"$$Q", "&&"},
                                                  {"$$C", ""},
                                                  {"$$A", ""},
                                                  {"?", ""}};
    for (size_t i = 0; i < G_N_ELEMENTS(indirections); i++) {
        if (skip(parser, indirections[i][0]))
            return take_qualified_type(parser, indirections[i][1]);
    }
    if (skip(parser, "T") || skip(parser, "U") || skip(parser, "V") || skip(parser, "W4"))
        return qualify(parser, take_name_part(parser));
    if (skip(parser, "$$T"))
        return "std::nullptr_t";
    return take_from_table(parser, skip(parser, "_") ? extended_types : basic_types, false);
}

static const char *take_type(Parser *parser)
{
    const char *type =
        ++parser->depth < DEPTH_LIMIT ? take_type_within_depth(parser) : fail(parser);
    parser->depth--;
    return type;
}

static const char *take_function_name(Parser *parser)
{
    bool is_destructor = skip(parser, "?1");
    if (is_destructor || skip(parser, "?0")) {
        const char *owner = take_name_part(parser);
        return qualify(parser, format(parser, "%s::%s%s", owner, is_destructor ? "~" : "", owner));
    }
    return qualify(parser, skip(parser, "?$")  ? take_template(parser)
                           : skip(parser, "?") ? take_operator(parser)
                                               : take_identifier(parser));
}

static const char *take_signature(Parser *parser, const char *name)
{
    char kind = take(parser);
    if (strchr("GHOPWX", kind)) /* a thunk, and how far it moves `this` */
        take_number(parser);
    const char *qualifiers = strchr("CDKLSTYZ", kind) ? "" : take_qualifiers(parser);
    const char *result;
    const char *parameters = take_function_type(parser, &result);
    return g_ascii_isupper(kind) ? format(parser, "%s(%s)%s", name, parameters, qualifiers)
                                 : fail(parser);
}

FunctionName function_name_from_msvc_symbol(const char *symbol)
{
    Parser parser = {.at = symbol + 1, .text = g_string_chunk_new(1024)};
    const char *name = take_function_name(&parser);
    FunctionName function = {.name = g_strdup(parser.has_failed ? symbol : name)};
    const char *signature = take_signature(&parser, name);
    function.signature = g_strdup(parser.has_failed ? symbol : signature);
    g_string_chunk_free(parser.text);
    return function;
}
