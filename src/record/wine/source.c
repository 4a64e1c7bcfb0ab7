/* The source that gives a title under Wine our WinPixEventRuntime.dll, and turns on the markers of
 * its Direct3D libraries. It only sets variables, so no file of the game's changes. */
#include "record/source.h"
#include "builder/tasks.h"
#include "os/environment.h"
#include "os/steam.h"
#include "os/wine.h"
#include "symbols/binary/address_space.h"
#include "symbols/pe/pe_image.h"

/* Wine prefers our builtin, and takes the game's own file where ours is out of reach, and in 32-bit
 * code. The last entry for a DLL counts, so the user's does. */
#define DLL_OVERRIDE "winpixeventruntime=b,n"

/* Steam's container has the host's /usr here, and other folders only on request. */
#define HOST_ROOT "/run/host"

static char **offer_library(const RecordOptions *options, char **environment)
{
    g_autofree char *helper = privileges_helper_path();
    g_autofree char *prefix = g_canonicalize_filename("../../..", helper);
    /* target/wine/CMakeLists.txt says why this is no plain path. */
    g_autofree char *folder =
        g_build_filename(prefix, "lib", "tickscope", "wine-entry", "..", NULL);
    if (!g_file_test(folder, G_FILE_TEST_IS_DIR))
        return environment;
    environment = environment_put_first(environment, "WINEDLLOVERRIDES", ";", DLL_OVERRIDE);
    environment = environment_put_first(environment, "WINEDLLPATH", ":", folder);
    if (!steam_runs_command(options->command))
        return environment;
    g_autofree char *diverted = g_strconcat(HOST_ROOT, folder, NULL);
    return g_str_has_prefix(folder, "/usr/")
               ? environment_put_first(environment, "WINEDLLPATH", ":", diverted)
               : environment_put_first(environment, "PRESSURE_VESSEL_FILESYSTEMS_RO", ":", prefix);
}

/* DXVK_DEBUG holds one word. Older releases read DXVK_PERF_EVENTS. */
static char **turn_markers_on(char **environment)
{
    environment = g_environ_setenv(environment, "DXVK_DEBUG", "markers", FALSE);
    environment = g_environ_setenv(environment, "DXVK_PERF_EVENTS", "1", FALSE);
    return environment_put_first(environment, "VKD3D_CONFIG", ",", "debug_utils");
}

/* A script hides Wine, but not the name of the title. */
static bool launches_wine(const RecordOptions *options)
{
    return options->command && (wine_runs_command(options->command) ||
                                (options->title_name && wine_is_program(options->title_name)));
}

static char **prepare_wine(const RecordOptions *options, char **environment)
{
    if (options->hands_off || !launches_wine(options))
        return environment;
    environment = offer_library(options, environment);
    return options->gpu ? turn_markers_on(environment) : environment;
}

static bool maps_file(const AddressSpace *space, const char *name)
{
    FOR_EACH (const Mapping, mapping, space->mappings) {
        const char *path = mapping->unopened ? mapping->unopened->path
                           : mapping->binary ? mapping->binary->path
                                             : "";
        const char *separator = strrchr(path, '/');
        if (separator && g_ascii_strcasecmp(separator + 1, name) == 0)
            return true;
    }
    return false;
}

static bool maps_32_bit_program(const AddressSpace *space)
{
    FOR_EACH (const Mapping, mapping, space->mappings) {
        const Binary *binary = mapping->unopened ? NULL : mapping->binary;
        if (binary && binary->pe && binary->pe->is_32_bit && wine_is_program(binary->path))
            return true;
    }
    return false;
}

static void say_what_is_missing(Session *session)
{
    const RecordOptions *options = session->options;
    const Process *title = session->builder->registry->title;
    ProcessCode *code = title ? title->code ?: title->last_code : NULL;
    const AddressSpace *space = code ? process_code_space(code) : NULL;
    if (!space || !space->wine)
        return;
    if (session->privileges->access != ACCESS_BPF)
        builder_warn(session->builder,
                     "Without BPF, the stack of a wait or of a call into Linux ends at Wine's "
                     "dispatcher, and lacks the game's frames; add --elevate.");
    if (maps_32_bit_program(space))
        builder_warn(
            session->builder,
            "%s is a 32-bit Windows program, so it has no PIX events, and its stacks follow "
            "only frame pointers; use a 64-bit build.",
            title->row.name);
    if (options->memory || options->locks)
        builder_warn(session->builder,
                     "Under Wine, --memory and --locks see only Linux code, such as a graphics "
                     "driver; the heaps and locks of Windows code are missing.");
    if (!options->hands_off && maps_file(space, "winpixeventruntime.dll") &&
        !maps_file(space, "winpixeventruntime.so"))
        builder_warn(
            session->builder,
            "The PIX events of %s are missing, since Wine did not load Tickscope's "
            "WinPixEventRuntime.dll; %s.",
            title->row.name,
            launches_wine(options)
                ? "check that the title is 64-bit, and that its launcher keeps WINEDLLPATH and WINEDLLOVERRIDES"
                : "launch it with \"tickscope record --title NAME.exe\"");
}

const Source wine_source = {.environment = prepare_wine, .finish = say_what_is_missing};
