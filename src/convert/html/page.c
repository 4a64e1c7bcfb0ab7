#include "convert/html/page.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "analysis/table/writer.h"
#include "base/embed.h"

#define SHA256_BYTES 32

EMBED(standalone_script, "standalone.js");
EMBED(standalone_style, "standalone.css");
EMBED(standalone_icon, "icon.svg");
EMBED(standalone_licenses, "licenses.txt");

#define TEXT_OF(name) g_strndup(name##_start, name##_end - name##_start)

/* By which a content security policy names an inline script or style. */
static char *digest_of(const char *text)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(checksum, (const guchar *)text, -1);
    guint8 digest[SHA256_BYTES];
    g_checksum_get_digest(checksum, digest, &(gsize){sizeof digest});
    return g_base64_encode(digest, sizeof digest);
}

static void append(Page *page, const char *text)
{
    fputs(text, page->out);
    page->size_bytes += strlen(text);
}

Page page_start(FILE *out)
{
    g_autofree char *script = TEXT_OF(standalone_script);
    g_autofree char *style = TEXT_OF(standalone_style);
    g_autofree char *licenses = TEXT_OF(standalone_licenses);
    g_autofree char *icon = g_base64_encode((const guchar *)standalone_icon_start,
                                            standalone_icon_end - standalone_icon_start);
    g_autofree char *script_digest = digest_of(script);
    g_autofree char *style_digest = digest_of(style);
    /* A module runs once the whole file is parsed. The tables follow in the head, which HTML lets
     * the file leave open. */
    g_autofree char *head = g_strdup_printf(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
        "script-src 'sha256-%s'; style-src 'sha256-%s'; img-src data:; font-src data:\">\n"
        "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
        "<meta name=\"color-scheme\" content=\"light dark\">\n<title>Tickscope</title>\n"
        "<link rel=\"icon\" href=\"data:image/svg+xml;base64,%s\">\n"
        "<style>%s</style>\n<script type=\"module\">%s</script>\n"
        "<script type=\"text/plain\" id=\"licenses\">\n%s</script>\n",
        script_digest, style_digest, icon, style, script, licenses);
    Page page = {.out = out};
    append(&page, head);
    return page;
}

static char *encode(const Table *table)
{
    char *json = NULL;
    size_t json_bytes = 0;
    FILE *memory = open_memstream(&json, &json_bytes);
    if (!memory)
        g_error("out of memory");
    table_write(table, TABLE_AS_DOCUMENT, memory);
    fclose(memory);
    uLongf packed_bytes = compressBound(json_bytes);
    g_autofree Bytef *packed = g_malloc(packed_bytes);
    if (compress(packed, &packed_bytes, (const Bytef *)json, json_bytes) != Z_OK)
        g_error("out of memory");
    free(json);
    return g_base64_encode(packed, packed_bytes);
}

bool page_add(Page *page, const char *name, const Table *table, int64_t limit_bytes)
{
    g_autofree char *text = encode(table);
    g_autofree char *element =
        g_strdup_printf("<script type=\"text/plain\" data-table=\"%s\">%s</script>\n", name, text);
    if ((int64_t)strlen(element) > limit_bytes - page->size_bytes)
        return false;
    append(page, element);
    return true;
}
