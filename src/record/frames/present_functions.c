#include "record/frames/present_functions.h"

#include "symbols/binary/elf_file.h"

typedef struct Known {
    const char *name;
    int window_argument;
} Known;

/* Vulkan's exported function is seldom the one that is called: see vulkan_devices.h. */
static const Known exported[] = {{"glXSwapBuffers", 2},
                                 {"eglSwapBuffers", 2},
                                 {"eglSwapBuffersWithDamageKHR", 2},
                                 {"eglSwapBuffersWithDamageEXT", 2},
                                 {"vkQueuePresentKHR", 0},
                                 {"SDL_GL_SwapWindow", 1},
                                 {"SDL_RenderPresent", 1},
                                 {"SDL_UpdateWindowSurface", 1},
                                 {"SDL_UpdateWindowSurfaceRects", 1},
                                 {"SDL_GL_SwapBuffers", 0},
                                 {"SDL_Flip", 0}};

/* Only eglGetProcAddress gives these, from a table of names and functions in the driver. */
static const Known tabled[] = {{"eglSwapBuffersWithDamageKHR", 2},
                               {"eglSwapBuffersWithDamageEXT", 2}};

static bool is_named(const char *path, const char *prefix)
{
    const char *slash = strrchr(path, '/');
    return slash && g_str_has_prefix(slash + 1, prefix);
}

bool path_may_present(const char *path)
{
    static const char *const prefixes[] = {"libGL.so",     "libGLX.so",  "libEGL",
                                           "libvulkan.so", "libSDL-",    "libSDL2-",
                                           "libSDL2.so",   "libSDL3.so", "libSDL3-"};
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
        if (is_named(path, prefixes[i]))
            return true;
    }
    return false;
}

PresentFunction present_function_at(uint64_t address, int window_argument)
{
    return (PresentFunction){{address, address + CODE_AFTER_BYTES}, window_argument};
}

static void add_function(GArray *functions, PresentFunction function)
{
    FOR_EACH (const PresentFunction, other, functions) {
        if (other->range.start == function.range.start)
            return;
    }
    g_array_append_val(functions, function);
}

typedef struct Search {
    const Binary *binary;
    GArray *functions;
} Search;

/* SDL's own export is a jump through a table, on which a uprobe costs ten times as much as on the
 * GLX or EGL function where each such call ends. */
static bool only_leads_to_gl(const Binary *binary, const char *name, uint64_t address)
{
    CodeWindow code;
    return g_str_has_prefix(name, "SDL_GL_") && binary_read_code(binary, address, &code) &&
           code_is_plt_stub(&code, &(int64_t){0});
}

static void note_export(const char *name, AddressRange range, void *context)
{
    const Search *search = context;
    for (size_t i = 0; i < G_N_ELEMENTS(exported); i++) {
        if (range.end > range.start && g_str_equal(name, exported[i].name) &&
            !only_leads_to_gl(search->binary, name, range.start))
            add_function(search->functions, (PresentFunction){range, exported[i].window_argument});
    }
}

static Elf_Data *read_section(Elf *elf, const char *name, uint64_t *address)
{
    ElfSection section = {0};
    Elf_Data *data =
        elf_file_find_section(elf, name, &section) ? elf_getdata(section.handle, NULL) : NULL;
    *address = section.header.sh_addr;
    return data && data->d_buf ? data : NULL;
}

/* A section's pointers, as link-time addresses. Packed relocations leave them in place. */
static GArray *read_pointers(Elf *elf, const char *section_name, uint64_t *address)
{
    GArray *words = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    Elf_Data *data = read_section(elf, section_name, address);
    if (data)
        g_array_append_vals(words, data->d_buf, data->d_size / sizeof(uint64_t));
    Elf_Data *relocations = read_section(elf, ".rela.dyn", &(uint64_t){0});
    GElf_Rela relocation;
    for (int i = 0; relocations && gelf_getrela(relocations, i, &relocation); i++) {
        uint64_t index = (relocation.r_offset - *address) / sizeof(uint64_t);
        if (index < words->len && GELF_R_SYM(relocation.r_info) == 0)
            g_array_index(words, uint64_t, index) = relocation.r_addend;
    }
    return words;
}

static void add_tabled(GArray *functions, const Binary *binary)
{
    g_autoptr(Elf) elf = elf_file_read(binary->fd);
    uint64_t strings_address;
    ElfSection text = {0};
    Elf_Data *strings = elf ? read_section(elf, ".rodata", &strings_address) : NULL;
    if (!strings || !elf_file_find_section(elf, ".text", &text))
        return;
    g_autoptr(GArray) pointers = read_pointers(elf, ".data.rel.ro", &(uint64_t){0});
    for (guint i = 0; i + 1 < pointers->len; i++) {
        uint64_t name_offset = g_array_index(pointers, uint64_t, i) - strings_address;
        uint64_t address = g_array_index(pointers, uint64_t, i + 1);
        if (name_offset >= strings->d_size || address - text.header.sh_addr >= text.header.sh_size)
            continue;
        for (const Known *known = tabled; known < tabled + G_N_ELEMENTS(tabled); known++) {
            size_t size = strlen(known->name) + 1;
            if (size <= strings->d_size - name_offset &&
                memcmp((const char *)strings->d_buf + name_offset, known->name, size) == 0)
                add_function(functions, present_function_at(address, known->window_argument));
        }
    }
}

GArray *present_functions_of(const Binary *binary)
{
    GArray *functions = g_array_new(FALSE, FALSE, sizeof(PresentFunction));
    if (binary->fd < 0 || !path_may_present(binary->path))
        return functions;
    const Library library = {.binary = binary};
    /* The libGL of libglvnd only passes the call on. */
    g_autofree char *glx =
        is_named(binary->path, "libGL.so") ? library_needed(&library, "libGLX.so") : NULL;
    if (!glx)
        library_each_export(&library, note_export, &(Search){binary, functions});
    if (is_named(binary->path, "libEGL"))
        add_tabled(functions, binary);
    return functions;
}

bool present_export_jump(const Binary *binary, const PresentFunction *function, ExportJump *jump)
{
    if (!is_named(binary->path, "libSDL"))
        return false;
    AddressRange range = function->range;
    CodeWindow code;
    int64_t distance;
    if (!binary_read_code(binary, range.start, &code) || !code_is_plt_stub(&code, &distance))
        return false;
    g_autoptr(Elf) elf = elf_file_read(binary->fd);
    if (!elf)
        return false;
    uint64_t data_address;
    g_autoptr(GArray) words = read_pointers(elf, ".data", &data_address);
    uint64_t index = (range.start + distance - data_address) / sizeof(uint64_t);
    if (index >= words->len)
        return false;
    *jump = (ExportJump){*function, range.start + distance, g_array_index(words, uint64_t, index)};
    return true;
}
