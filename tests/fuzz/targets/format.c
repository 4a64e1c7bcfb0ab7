/* The formatter. The input is a first argument, then types, a format and the other arguments, with
 * zeros between them. */
#include "store/event_names/arguments.h"
#include "store/event_names/name.h"
#include "store/read/capture.h"
#include "target.h"

#define NAME_LIMIT_BYTES 16384

static char *take_text(Input *input)
{
    size_t size_bytes =
        input->size_bytes ? strnlen((const char *)input->bytes, input->size_bytes) : 0;
    char *text = g_malloc(size_bytes + 1);
    input_fill(input, text, size_bytes + 1);
    return text;
}

static bool run(Input input)
{
    int64_t first_argument = (int64_t)input_take(&input, sizeof first_argument);
    g_autofree char *types = take_text(&input);
    g_autofree char *format = take_text(&input);
    size_t size_bytes = MIN(input.size_bytes, UINT16_MAX);
    g_autofree Blob *blob = g_malloc(sizeof *blob + size_bytes);
    blob->size_bytes = size_bytes;
    input_fill(&input, blob->bytes, size_bytes);

    g_autoptr(GString) name = g_string_new("stale");
    name_format(name, &(SiteRow){.format = format, .argument_types = types}, first_argument,
                size_bytes ? blob : NULL);
    g_assert_cmpint(name->len, <=, NAME_LIMIT_BYTES);
    if (!*types || !strchr(format, '%'))
        g_assert_true(g_str_has_prefix(format, name->str) && !*format == !name->len);
    return !g_str_equal(name->str, format);
}

static void add_seed(GPtrArray *seeds, const char *types, const char *format)
{
    g_autofree ArgumentPack *pack = g_new(ArgumentPack, 1);
    argument_pack_reset(pack);
    for (const char *type = types; *type; type++)
        argument_pack_add(pack, &(Argument){*type, 7, "caf\xc3\xa9", 5});
    const Blob *blob = argument_pack_blob(pack);
    GByteArray *seed = g_byte_array_new();
    g_byte_array_append(seed, (uint8_t *)&pack->first_argument, sizeof pack->first_argument);
    g_byte_array_append(seed, (const uint8_t *)types, strlen(types) + 1);
    g_byte_array_append(seed, (const uint8_t *)format, strlen(format) + 1);
    if (blob)
        g_byte_array_append(seed, blob->bytes, blob->size_bytes);
    g_ptr_array_add(seeds, g_byte_array_free_to_bytes(seed));
}

static void add_seeds(GPtrArray *seeds)
{
    g_autoptr(Capture) capture = capture_open(fuzz_fixture_paths()[0], NULL);
    for (int64_t id = 1; id <= capture_last_id(capture, STREAM_SITES); id++)
        add_seed(seeds, capture_site(capture, id)->argument_types,
                 capture_site(capture, id)->format);
    add_seed(seeds, "iidiwp", "%-*.*f %.*S %p %%");
    add_seed(seeds, "qusl", "%3$.2s %1$#I64x %2$hhu %4$lc %n");
}

const FuzzTarget format_target = {"format", add_seeds, run, 20000};
