"""Prints the CPU time that it measured in each of its phases."""

import time
from collections import Counter


def arithmetic():
    return sum([i * i % 7 for i in range(60000)])


def by_size(number):
    return -number


class Sorter:
    def run(self):
        return sorted(range(60000), key=by_size)


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def récursion():
    return fibonacci(23)


def in_generator():
    while True:
        yield len("".join(map(str, range(40000))))


def wait_for_child():
    time.sleep(0.1)


time.sleep(0.1)
spent = Counter()
phases = {"arithmetic": arithmetic, "Sorter.run": Sorter().run, "récursion": récursion,
          "in_generator": in_generator().__next__}
while spent.total() < 0.8:
    for name, work in phases.items():
        start = time.process_time()
        work()
        spent[name] += time.process_time() - start
wait_for_child()
for name, seconds in spent.items():
    print(name, seconds)
