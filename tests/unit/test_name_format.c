/* Deferred formats give what glibc's snprintf gives, and survive any bytes. */
#include "support/unit.h"

#include <math.h>
#include <stdio.h>

#include "store/event_names/arguments.h"
#include "store/event_names/name.h"

#pragma GCC diagnostic ignored "-Wformat-nonliteral"

#define INT(value) ((Argument){.type = ARGUMENT_INT32, .bits = (int64_t)(int32_t)(value)})
#define LONG(value) ((Argument){.type = ARGUMENT_INT64, .bits = (value)})
#define STRING(value)                                                                              \
    ((Argument){.type = ARGUMENT_STRING, .text = (value), .text_size = strlen(value)})
#define EXPECT(expected, format, ...)                                                              \
    expect(expected, format, (Argument[]){__VA_ARGS__},                                            \
           sizeof((Argument[]){__VA_ARGS__}) / sizeof(Argument))

static Argument real(double value)
{
    Argument argument = {.type = ARGUMENT_DOUBLE};
    memcpy(&argument.bits, &value, sizeof value);
    return argument;
}

static void expect(const char *expected, const char *format, const Argument *arguments,
                   size_t count)
{
    static ArgumentPack pack;
    char types[ARGUMENT_LIMIT + 1] = "";
    argument_pack_reset(&pack);
    for (size_t index = 0; index < count; index++) {
        types[index] = arguments[index].type;
        argument_pack_add(&pack, &arguments[index]);
    }
    g_autoptr(GString) name = g_string_new("stale");
    SiteRow site = {.format = format, .argument_types = types};
    name_format(name, &site, pack.first_argument, argument_pack_blob(&pack));
    if (strcmp(name->str, expected) != 0)
        fail_msg("\"%s\" gave \"%s\" and not \"%s\"", format, name->str, expected);
}

static const char *pick(GRand *random, const char *const *choices)
{
    return choices[g_rand_int_range(random, 0, (int)g_strv_length((char **)choices))];
}
#define PICK(...) pick(random, (const char *const[]){__VA_ARGS__, NULL})

/* Takes an integer, a width, a precision, and the value that `end` converts. */
static char *random_format(GRand *random, const char *flags, const char *end)
{
    return g_strconcat("%d [%", flags, "*.*", end, "] ", PICK("", "%%", "tail"), NULL);
}

static void integers_match_snprintf(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 20000; round++) {
        const char *length = PICK("", "h", "hh", "l", "ll", "z", "j", "t");
        g_autofree char *end = g_strconcat(length, PICK("d", "i", "u", "x", "X", "o"), NULL);
        g_autofree char *format = random_format(random, PICK("", "-", "+", " ", "#", "0+"), end);
        int width = round % 2 ? g_rand_int_range(random, -30, 30) : 0;
        int precision = round % 2 ? g_rand_int_range(random, -3, 25) : -1;
        int64_t value = (int64_t)((uint64_t)g_rand_int(random) << 32 | g_rand_int(random)) >>
                        g_rand_int_range(random, 0, 64);
        bool wide = length[0] && length[0] != 'h';
        char expected[128];
        if (wide)
            snprintf(expected, sizeof expected, format, round, width, precision, value);
        else
            snprintf(expected, sizeof expected, format, round, width, precision, (int)value);
        EXPECT(expected, format, INT(round), INT(width), INT(precision),
               wide ? LONG(value) : INT(value));
    }
}

static void reals_and_strings_match_snprintf(void **state)
{
    (void)state;
    static const double values[] = {0, -0.0, 1.5, 0.1, -1e-300, 1e308, 123456.789, INFINITY, NAN};
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int round = 0; round < 5000; round++) {
        int width = g_rand_int_range(random, -30, 30);
        int precision = g_rand_int_range(random, -3, 25);
        double value = values[round % G_N_ELEMENTS(values)];
        char expected[512];
        g_autofree char *format = random_format(random, PICK("", "-", "+", " ", "#", "0"),
                                                PICK("f", "lf", "F", "e", "E", "g", "G", "a"));
        snprintf(expected, sizeof expected, format, round, width, precision, value);
        EXPECT(expected, format, INT(round), INT(width), INT(precision), real(value));

        const char *text = round % 7 ? PICK("", "a", "caf\xc3\xa9", "a longer string") : NULL;
        g_autofree char *text_format = random_format(random, PICK("", "-"), "s");
        snprintf(expected, sizeof expected, text_format, round, width, precision, text);
        EXPECT(expected, text_format, INT(round), INT(width), INT(precision),
               text ? STRING(text) : (Argument){.type = ARGUMENT_STRING});
    }
}

static void other_spellings_work(void **state)
{
    (void)state;
    Argument wide = {.type = ARGUMENT_WIDE_STRING, .text = "\xc3\xa9\xc3\xa8x", .text_size = 5};
    EXPECT("18446744073709551615 -1 ff", "%I64u %I32d %Ix", LONG(-1), INT(-1), LONG(255));
    EXPECT("80004005", "%lx", INT(0x80004005));
    EXPECT("a b \xc3\xa9\xc3\xa8", "%hs %S %.2ws", STRING("a"), STRING("b"), wide);
    EXPECT("two   1", "%2$s %1$*3$d", INT(1), STRING("two"), INT(3));
    EXPECT("007|3.14 |  x|\xc3\xa9", "%03d|%-5.2f|%3c|%lc", INT(7), real(M_PI), INT('x'),
           INT(0xe9));
    EXPECT("0000000000000010 0000000000000000", "%p %p", {.type = ARGUMENT_POINTER, .bits = 16},
           {.type = ARGUMENT_POINTER});
    EXPECT("ab", "a%nb", {.type = ARGUMENT_POINTER, .bits = 16});
    expect("50%% %d", "50%% %d", NULL, 0);
}

static void mistakes_stay_readable(void **state)
{
    (void)state;
    EXPECT("1 %d %.*s", "%d %d %.*s", INT(1));
    EXPECT("%y 1 %", "%y %d %", INT(1));
    EXPECT("2.5 3.0 4", "%d %.1f %s", real(2.5), INT(3), INT(4));
}

static void the_documented_example_holds(void **state)
{
    (void)state;
    static const uint8_t blob[] = {6, 0, 0x05, 't', 'i', 'l', 'e', 0x03};
    g_autoptr(GString) name = g_string_new(NULL);
    name_format(name, &(SiteRow){.format = "%s %d of %d", .argument_types = "sii"}, 7,
                (const Blob *)blob);
    assert_string_equal(name->str, "tile 7 of -2");
}

static char *random_text(GRand *random, const char *alphabet, int limit)
{
    int length = g_rand_int_range(random, 0, limit);
    char *text = g_malloc0(length + 1);
    for (int index = 0; index < length; index++)
        text[index] = alphabet[g_rand_int_range(random, 0, (int)strlen(alphabet))];
    return text;
}

static void any_bytes_give_bounded_text(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    g_autoptr(GString) name = g_string_new(NULL);
    for (int round = 0; round < 50000; round++) {
        g_autofree char *format = random_text(random, "%%%%%%**..$-0199lhI64dsfpcnxS\xff", 30);
        g_autofree char *types = random_text(random, "iulqpdsw?", 20);
        int size = g_rand_int_range(random, 0, 40);
        g_autofree Blob *blob = g_malloc(sizeof(Blob) + size);
        blob->size_bytes = size;
        for (int index = 0; index < size; index++)
            blob->bytes[index] = g_rand_int(random) >> (round % 2 ? 24 : 29);
        name_format(name, &(SiteRow){.format = format, .argument_types = types},
                    round % 3 ? (int32_t)g_rand_int(random) : INT32_MIN, size ? blob : NULL);
        assert_true(name->len <= 16384);
        assert_int_equal(name->len, strlen(name->str));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_match_snprintf),
        cmocka_unit_test(reals_and_strings_match_snprintf),
        cmocka_unit_test(other_spellings_work),
        cmocka_unit_test(mistakes_stay_readable),
        cmocka_unit_test(the_documented_example_holds),
        cmocka_unit_test(any_bytes_give_bounded_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
