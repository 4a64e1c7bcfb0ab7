/* Runs loops with TBB, and prints when each began and ended. It knows nothing of Tickscope. */
#include <chrono>
#include <cstdio>
#include <tbb/parallel_for.h>
#include <unistd.h>

static long now_ns()
{
    return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

int main()
{
    for (int loop = 0; loop < 20; loop++) {
        printf("loop %ld", now_ns());
        long bodies[8][3];
        tbb::parallel_for(0, 8, [&bodies](int body) {
            bodies[body][0] = gettid();
            bodies[body][1] = now_ns();
            usleep(500);
            bodies[body][2] = now_ns();
        });
        printf(" %ld\n", now_ns());
        for (const long *body : bodies)
            printf("body %ld %ld %ld\n", body[0], body[1], body[2]);
    }
}
