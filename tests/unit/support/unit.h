/* What every unit test includes: cmocka with the headers that it expects, and scratch files. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <glib.h>

/* Returns the path of a new empty file that has no name on disk and lasts until the test exits. */
char *scratch_path(void);
