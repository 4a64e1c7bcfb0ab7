// A program with its own new and delete, which never call malloc. The compiler sees which registers
// they use, and keeps the sums in the others.
#include <cstddef>
#include <cstdio>

alignas(16) static char pool[1 << 20];
static size_t used;
static volatile size_t deleted;

__attribute__((noinline)) void *operator new(size_t size)
{
    used += size;
    return pool + used - size;
}

__attribute__((noinline)) void operator delete(void *block) noexcept
{
    deleted = deleted + (block != nullptr);
}

int main(int argc, char **)
{
    double real = argc;
    long whole[] = {argc, 2, 3, 4};
    for (int i = 0; i < 100; i++) {
        void *volatile block = operator new(48);
        real = real * 1.01 + i;
        for (int k = 0; k < 4; k++)
            whole[k] += whole[(k + 1) % 4] % 1000 + i;
        if (i % 10)
            operator delete(block);
    }
    printf("%f %ld\n", real, whole[0] ^ whole[1] ^ whole[2] ^ whole[3]);
}
