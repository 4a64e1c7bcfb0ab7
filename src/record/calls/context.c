#include "record/calls/context.h"

void hooks_context_learn(HooksContext *context, uint32_t number)
{
    KnownHook *hook = &context->hooks[number];
    HookFacts facts = {0};
    hook->is_known = true;
    if (!number || !context->describe(context->describer_context, number, &facts))
        return;
    hook->function_id = facts.function_id;
    hook->uses = facts.uses;
    if (context->session->options->type != CAPTURE_TIMING)
        hook->uses = (hook->uses & ~HOOK_BRACKET) | HOOK_CALLS;
    if (hook->uses & (HOOK_BRACKET | HOOK_FRAME))
        g_ptr_array_add(context->names, hook->name = g_strdup(facts.name));
}

void hooks_context_warn_of_damage(const HooksContext *context)
{
    builder_warn(context->session->builder,
                 "process %ld overwrote the memory that holds its calls, so an unknown number are "
                 "lost; look for a stray pointer in it",
                 context->process->row.pid);
}
