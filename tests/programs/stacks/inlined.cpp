// Spends its time in inlined calls, templates, lambdas, overloads, a clone and a cold part.
#include <cstdio>
#include <cstdlib>

#define INLINE inline __attribute__((always_inline))
#define OUT_OF_LINE __attribute__((noinline))

static volatile unsigned sink;

namespace physics
{

static INLINE unsigned mix(unsigned value)
{
    value ^= value >> 7;
    return value * 2654435761U + sink;
}

template <typename Number> struct Solver {
    INLINE unsigned relax(unsigned value) const
    {
        value = mix(value);
        return mix(value + 1);
    }

    OUT_OF_LINE void step(Number rounds) const
    {
        for (Number i = 0; i < rounds; i++)
            sink = relax(sink);
    }
};

OUT_OF_LINE void integrate(int rounds)
{
    for (int i = 0; i < rounds; i++)
        sink = mix(sink);
}

OUT_OF_LINE void integrate(double rounds)
{
    for (int i = 0; i < static_cast<int>(rounds); i++)
        sink = mix(sink + 3);
}

} // namespace physics

namespace
{

// gcc clones it for its constant argument.
OUT_OF_LINE void scale(int rounds, unsigned factor)
{
    for (int i = 0; i < rounds; i++)
        sink = sink * factor + 1;
}

OUT_OF_LINE __attribute__((cold)) void complain(int rounds)
{
    for (int i = 0; i < rounds; i++)
        sink = sink * 5 + 2;
}

} // namespace

// gcc moves the branch that calls a cold function into a part of its own.
OUT_OF_LINE void validate(int rounds)
{
    if (rounds > 1) {
        complain(rounds);
        sink = 1;
    }
    sink = 2;
}

int main(int argc, char **argv)
{
    int rounds = argc > 1 ? std::atoi(argv[1]) : 4000000;
    auto churn = [](int count) OUT_OF_LINE {
        for (int i = 0; i < count; i++)
            sink = physics::mix(sink + 5);
    };
    physics::Solver<long>().step(rounds);
    physics::integrate(rounds);
    physics::integrate(static_cast<double>(rounds));
    scale(rounds, 7);
    validate(rounds);
    churn(rounds);
    std::puts("done");
}
