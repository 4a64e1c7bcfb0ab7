// Frame 40 of 80 plans routes, and takes far longer than the others.
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

class Hitch {
    [DllImport("libtickscope.so.1")] static extern void tickscope_begin(uint colour, string name);
    [DllImport("libtickscope.so.1")] static extern void tickscope_end();
    static double sink;

    [MethodImpl(MethodImplOptions.NoInlining)] static void Work(int count) {
        for (int i = 0; i < count; i++) sink = sink * 0.5 + 1;
    }

    [MethodImpl(MethodImplOptions.NoInlining)] static void PlanRoutes() {
        Work(40000000);
        sink++;
    }

    static void Main() {
        for (int frame = 0; frame < 80; frame++) {
            tickscope_begin(0, "Frame " + frame);
            Work(400000);
            if (frame == 40) PlanRoutes();
            tickscope_end();
        }
    }
}
