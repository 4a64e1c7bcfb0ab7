/* Builds that compile Tracy's client name this file. Tickscope's is a library: link to it with the
 * flags of "pkg-config --libs tickscope-tracy". SPDX-License-Identifier: MIT */
#include "tracy/Tracy.hpp"
