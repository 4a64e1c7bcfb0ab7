#version 450
/* Turns timestamps that have been copied to a buffer into those of gpu_test_layer.c's clock. */

layout(binding = 0) buffer Words { uvec2 words[]; };
layout(push_constant) uniform Clock {
    uvec2 offset;
    uint factor; /* in units of 2^-32 */
    uint high_mask;
    uint first;
    uint first_early_ticks;
};

void main()
{
    uint place = first + gl_WorkGroupID.x;
    uint low, high, fraction, unused, carry;
    umulExtended(words[place].y, factor, high, low);
    umulExtended(words[place].x, factor, fraction, unused);
    low = uaddCarry(low, fraction, carry);
    high += carry;
    low = uaddCarry(low, offset.x, carry);
    high += carry + offset.y;
    low = usubBorrow(low, place == first ? first_early_ticks : 0, carry);
    words[place] = uvec2(low, (high - carry) & high_mask);
}
