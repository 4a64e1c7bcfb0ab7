// Functions of every kind of name, with a cold part and one that is only inlined.
#include <cstdio>
#include <cstdlib>

#define KEPT __attribute__((noinline))

static volatile int sink;

namespace physics
{
KEPT void step(int count)
{
    if (count < 0)
        abort();
    sink = sink + count;
}

KEPT void step(double time)
{
    sink = static_cast<int>(time);
}

template <typename Number> KEPT void scale(Number factor)
{
    sink = sink * static_cast<int>(factor);
}
} // namespace physics

static inline __attribute__((always_inline)) void bump()
{
    sink = sink + 3;
}

KEPT void update_world(int frame)
{
    bump();
    physics::step(frame);
    physics::step(frame * 0.5);
    physics::scale(frame);
    bump();
}

int main(int count, char ** /*arguments*/)
{
    auto report = [](int value) KEPT { printf("%d\n", value); };
    for (int frame = 0; frame < 5 * count; frame++)
        update_world(frame);
    report(sink);
}
