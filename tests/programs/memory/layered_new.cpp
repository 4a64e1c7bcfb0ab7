// A new that stands on malloc: it cuts small objects from slabs, and keeps a note of large ones.
#include <cstdlib>

static const size_t slab_bytes = 64000;
static char *slab;
static size_t left;
static void *volatile note;

__attribute__((noipa)) void *operator new(size_t size)
{
    if (size > 100) {
        void *block = malloc(size);
        note = malloc(24);
        return block;
    }
    if (left < size)
        slab = static_cast<char *>(malloc(left = slab_bytes));
    left -= size;
    return slab + slab_bytes - left - size;
}

__attribute__((noipa)) void operator delete(void *) noexcept
{
}

int main()
{
    for (int i = 0; i < 3000; i++)
        note = operator new(64);
    for (int i = 0; i < 10; i++)
        note = operator new(777);
}
