/* What the stubs of target/vulkan/unknown.h and their assembly agree on. */
#pragma once

#define UNKNOWN_LIMIT 128
#define UNKNOWN_STUB_BYTES 16
