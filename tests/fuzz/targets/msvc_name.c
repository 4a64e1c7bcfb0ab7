/* The demangler of Microsoft's C++ names. The input is a symbol without its first "?". */
#include "symbols/names/demangle.h"
#include "target.h"

/* Each symbol, with what llvm-undname gives for it, less the result and the keywords. */
static const char *const examples[][2] = {
    {"step@?$Body@I@physics@@QEAAII@Z", "physics::Body<unsigned int>::step(unsigned int)"},
    {"?1World@@UEAA@XZ", "World::~World()"},
    {"?HVector@@QEBA?AU0@AEBU0@@Z", "Vector::operator+(Vector const&) const"},
    {"?$sort@PEAH$02@std@@YAXPEAH0P6A_NHH@Z@Z",
     "std::sort<int*, 3>(int*, int*, bool (*)(int, int))"},
};

static bool run(Input input)
{
    g_autofree char *symbol = g_strdup_printf("?%.*s", (int)input.size_bytes,
                                              input.size_bytes ? (const char *)input.bytes : "");
    FunctionName function = function_name_from_symbol(symbol);
    g_assert_true(*function.name && *function.signature);
    for (size_t i = 0; i < G_N_ELEMENTS(examples); i++) {
        if (g_str_equal(symbol + 1, examples[i][0]))
            g_assert_cmpstr(function.signature, ==, examples[i][1]);
    }
    bool is_understood = !g_str_equal(function.signature, symbol);
    function_name_clear(&function);
    return is_understood;
}

static void add_seeds(GPtrArray *seeds)
{
    for (size_t i = 0; i < G_N_ELEMENTS(examples); i++)
        g_ptr_array_add(seeds, g_bytes_new(examples[i][0], strlen(examples[i][0])));
}

const FuzzTarget msvc_name_target = {"msvc_name", add_seeds, run, 10000};
