/* What a launch adds to ASAN_OPTIONS when it preloads a library, behind which AddressSanitizer
 * would otherwise refuse to start. */
#pragma once

#define PRELOAD_ASAN_OPTION "verify_asan_link_order=0"
