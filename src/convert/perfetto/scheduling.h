/* Writes thread states for Perfetto, as the kernel's sched_switch and sched_waking events. */
#pragma once

#include "convert/perfetto/packets.h"

void perfetto_write_scheduling(Packets *packets);
