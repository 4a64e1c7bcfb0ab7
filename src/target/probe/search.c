/* libgcc's search phase notes the frame that has the handler by its CFA, less one if a signal has
 * interrupted it. Its cleanup phase aborts at the first frame with that identity, unless that takes
 * the exception. A landing has its caller's CFA, and personality routines such as LuaJIT's find
 * their frame by the CFA, so it must not change.
 *
 * The search is therefore led from the phantom through a signal frame, which changes only the
 * caller's identity. The cleanup phase has passed the landing when it comes to the phantom, where
 * the exception gets the caller's true identity. Backtraces and other unwinders never see that
 * signal frame: libunwind would look for a ucontext_t in it. */
#include "target/probe/search.h"

#include "arch/context.h"
#include "target/probe/state.h"

/* What is added to the phantom's stack pointer; see its unwind rules in probe_stub.S. */
#define UNMARKED 1
#define MARK_SEARCH 2
#define MARK_SHIFT_CFA 4

/* The start of libgcc's _Unwind_Context. Its copies in different modules pass these to each other,
 * so the layout is fixed. A title may have it linked statically, so its accessors cannot be called.
 */
typedef struct GccContext {
    uint64_t registers[GCC_REGISTER_COUNT]; /* where each is saved; the phantom's sp itself */
    uint64_t cfa;
    uint64_t pc;
} GccContext;

static bool is_from_gcc(const GccContext *context)
{
    return context->pc - (uint64_t)probe_phantom < (uint64_t)(probe_exit - probe_phantom) &&
           context->registers[REGISTER_STACK] == context->cfa + UNMARKED;
}

/* A signal handler has thrown while the thread was in the landing, or next to it. That frame has
 * the identity that the search would give to the caller. */
static bool landing_was_interrupted(const GccContext *context)
{
    return gcc_interrupted_sp(context->registers) == context->cfa;
}

void search_steer(_Unwind_Action actions, struct _Unwind_Exception *exception, void *opaque)
{
    GccContext *context = opaque;
    if (actions & _UA_FORCE_UNWIND || !is_from_gcc(context))
        return;
    uint64_t shift = landing_was_interrupted(context) ? MARK_SHIFT_CFA : 0;
    if (actions & _UA_SEARCH_PHASE) {
        STORE(probe_return_addresses[0], (uint64_t)probe_search_frame + 1);
        context->registers[REGISTER_STACK] = context->cfa + MARK_SEARCH + shift;
    } else if (exception->private_2 - (context->cfa - 1) <= MARK_SHIFT_CFA) {
        exception->private_2 = context->cfa;
    }
}
