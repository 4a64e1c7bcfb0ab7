/* Writes samples, with their stacks, for Perfetto. */
#pragma once

#include "convert/perfetto/packets.h"

void perfetto_write_samples(Packets *packets);
