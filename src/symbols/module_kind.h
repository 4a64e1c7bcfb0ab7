/* The kind of a module whose file could not be read: its frames' addresses are file offsets. */
#pragma once

#include "store/rows.h"

#define MODULE_UNREAD (MODULE_ANONYMOUS + 1)
