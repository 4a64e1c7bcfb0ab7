/* Keeps libgcc's search for an exception's handler from confusing a landing with its caller. */
#pragma once

#include <unwind.h>

/* Takes the arguments of the phantom's personality routine; `opaque` is the unwinder's context. */
__attribute__((visibility("hidden"))) void
search_steer(_Unwind_Action actions, struct _Unwind_Exception *exception, void *opaque);
