// Calls of the source that pass through several symbols. Prints how often each function ran.
#include <cstdio>

#define APART __attribute__((noinline))

static int constructed, destroyed, drawn, resized, checked;

struct Named {
    virtual ~Named() = default;
    long id = 1;
};

struct Drawable {
    virtual ~Drawable() = default;
    virtual void draw() = 0;
    virtual void resize() = 0;
};

// Its calls through a Drawable pass thunks, into which a compiler may copy a short function.
struct Shape : Named, Drawable {
    APART explicit Shape(Shape *child);
    APART ~Shape() override;
    APART void draw() override;
    void resize() override;
    Shape *child;
};

Shape::Shape(Shape *child) : child(child)
{
    constructed++;
}

Shape::~Shape()
{
    destroyed++;
    delete child;
}

void Shape::draw()
{
    drawn += id;
}

void Shape::resize()
{
    resized++;
}

#define NOISE(n) fprintf(sink, "%d %d\n", value, n), fflush(sink)
static FILE *sink;

// gcc splits off all but the first test as check.part.0, and inlines that test into direct callers.
extern "C" int check(int value)
{
    if (__builtin_expect(value % 4 != 0, 1))
        return 0;
    NOISE(1), NOISE(2), NOISE(3), NOISE(4), NOISE(5), NOISE(6), NOISE(7), NOISE(8), NOISE(9);
    NOISE(1), NOISE(2), NOISE(3), NOISE(4), NOISE(5), NOISE(6), NOISE(7), NOISE(8), NOISE(9);
    return value;
}

extern "C" __attribute__((noipa)) int check_directly(int value)
{
    return check(value) + 1;
}

int main()
{
    sink = fopen("/dev/null", "w");
    int (*volatile check_by_pointer)(int) = check;
    for (int round = 0; round < 100; round++) {
        Shape *shape = new Shape(new Shape(nullptr));
        Drawable *volatile drawable = shape;
        Named *volatile named = shape;
        drawable->draw();
        drawable->resize();
        if (round % 2)
            delete drawable;
        else
            delete named;
        Shape local(nullptr);
        check_by_pointer(round);
        check_directly(4 * round);
        checked += 2;
    }
    printf(R"({"Shape::Shape": %d, "Shape::~Shape": %d, "Shape::draw": %d, "Shape::resize": %d,)"
           R"( "check": %d})",
           constructed, destroyed, drawn, resized, checked);
}
