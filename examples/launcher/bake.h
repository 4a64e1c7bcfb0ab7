/* Makes the asset pack, as an installer would. */
#pragma once

/* Returns a descriptor of the pack. */
int bake_pack(void);
