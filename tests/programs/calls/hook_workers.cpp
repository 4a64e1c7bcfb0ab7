// Threads that sort, parse, throw and dispatch, each making the same calls on every run.
#include <algorithm>
#include <cstdio>
#include <functional>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#define KEPT __attribute__((noinline))

struct Shape {
    virtual ~Shape() = default;
    virtual long area() const = 0;
};

struct Square : Shape {
    long side;
    explicit Square(long length) : side(length)
    {
    }
    KEPT long area() const override
    {
        return side * side;
    }
};

struct Strip : Shape {
    std::string cells;
    explicit Strip(long length) : cells(length % 40, '#')
    {
    }
    KEPT long area() const override
    {
        return cells.size();
    }
};

KEPT std::unique_ptr<Shape> make_shape(long seed)
{
    if (seed % 17 == 0)
        throw std::invalid_argument("no shape for " + std::to_string(seed));
    if (seed % 2)
        return std::make_unique<Square>(seed % 100);
    return std::make_unique<Strip>(seed);
}

KEPT long fold(const std::vector<long> &values, const std::function<long(long, long)> &step)
{
    long total = 0;
    for (long value : values)
        total = step(total, value);
    return total;
}

KEPT long work(long seed)
{
    std::vector<std::unique_ptr<Shape>> shapes;
    std::map<std::string, long> failures;
    for (int i = 0; i < 400; i++) {
        seed = (seed * 1103515245 + 12345) % 1000003;
        try {
            shapes.push_back(make_shape(seed));
        } catch (const std::exception &failure) {
            failures[failure.what()]++;
        }
    }
    std::stable_sort(shapes.begin(), shapes.end(),
                     [](const auto &a, const auto &b) { return a->area() < b->area(); });
    std::vector<long> areas;
    for (const auto &shape : shapes)
        areas.push_back(shape->area());
    return fold(areas, [](long total, long area) { return (total * 31 + area) % 1000003; }) +
           failures.size();
}

int main()
{
    long results[4];
    std::vector<std::thread> threads;
    for (long &result : results)
        threads.emplace_back([&result, seed = threads.size()] { result = work(seed + 1); });
    for (std::thread &thread : threads)
        thread.join();
    for (long result : results)
        std::printf("%ld\n", result);
}
