#include "instrument/plan/runtimes.h"

#include "symbols/binary/elf_file.h"

/* A stripped runtime is known by a string of its own. That is given in halves, so that Tickscope's
 * binary does not hold it too. */
static bool holds(const Image *image, const char *first_half, const char *second_half)
{
    g_autofree char *text = g_strconcat(first_half, second_half, NULL);
    return image_holds_text(image, text);
}

const char *runtimes_why_unsafe(HookModule *module, const Image *image)
{
    if (elf_file_has_section(image->elf, ".go.buildinfo") ||
        elf_file_has_section(image->elf, ".gopclntab"))
        return "it is in a Go binary, whose runtime reads return addresses";
    if (hook_module_symbol_address(module, "caml_program") ||
        hook_module_symbol_address(module, "stg_returnToStackTop"))
        return "it is in an OCaml or Haskell binary, whose runtime keeps its own kind of stack";
    if (holds(image, "V8.GC", "Scavenger") ||
        hook_module_symbol_address(module, "_ZN2v87Isolate10GetCurrentEv") ||
        hook_module_symbol_address(module, "JNI_CreateJavaVM"))
        return "its module holds V8 or a Java VM, whose collector reads return addresses";
    if (holds(image, "mono_aot_", "file_info") ||
        hook_module_symbol_address(module, "coreclr_initialize"))
        return "its module holds Mono, .NET or their compiled code, which read return addresses";
    return image->has_text_relocations ? "the loader rewrites its module's code" : NULL;
}

bool runtimes_has_mono(const Image *image)
{
    return holds(image, "mono_jit_", "init");
}
