/* Frames of two functions, each of which uses a set amount of CPU time. The argument is the
 * percentage that physics takes of its usual time. */
#include <pix3.h>
#include <stdlib.h>

#include "../spin.h"

OUT_OF_LINE static void step_physics(double percent)
{
    PIXBeginEvent(0, "Physics");
    SPIN_FOR_MS(3 * percent / 100);
    PIXEndEvent();
}

OUT_OF_LINE static void draw_scene(void)
{
    PIXBeginEvent(0, "Draw");
    SPIN_FOR_MS(1);
    PIXEndEvent();
}

int main(int argc, char **argv)
{
    for (int frame = 0; argc == 2 && frame < 60; frame++) {
        PIXBeginEvent(0, "Frame %d", frame);
        step_physics(atof(argv[1]));
        draw_scene();
        PIXEndEvent();
    }
}
