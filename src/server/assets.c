#include "server/assets.h"

#include <glib.h>

#include "base/embed.h"

EMBED(page, "index.html");
EMBED(script, "viewer.js");
EMBED(style, "viewer.css");
EMBED(icon, "icon.svg");
EMBED(licenses, "licenses.txt");

static const Asset assets[] = {
    {"", "text/html; charset=utf-8", page_start, page_end},
    {"viewer.js", "text/javascript; charset=utf-8", script_start, script_end},
    {"viewer.css", "text/css; charset=utf-8", style_start, style_end},
    {"icon.svg", "image/svg+xml", icon_start, icon_end},
    {"licenses.txt", "text/plain; charset=utf-8", licenses_start, licenses_end},
};

const Asset *asset_find(const char *path)
{
    for (size_t i = 0; i < G_N_ELEMENTS(assets); i++) {
        if (g_str_equal(assets[i].path, path))
            return &assets[i];
    }
    return NULL;
}
