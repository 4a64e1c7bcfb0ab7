// Prints the CPU time that it measured in each of its phases, once they have been compiled.
// With an argument, it never ends.
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

public class Shares {
    static final ThreadMXBean clock = ManagementFactory.getThreadMXBean();
    static final Map<String, Long> spent = new TreeMap<>();
    static double sink;

    static void Arithmetic(int size) {
        double x = 1;
        for (int i = 0; i < size * 300; i++) x = x * 1.0000001 + 1e-9; // hot line
        sink += x;
    }

    static int Fibonacci(int n) {
        return n < 2 ? n : Fibonacci(n - 1) + Fibonacci(n - 2);
    }

    static void Recursion(int size) {
        for (int i = 0; i < size; i++) sink += Fibonacci(10);
    }

    static void Sorting(int size) {
        List<String> list = new ArrayList<>();
        for (int i = 0; i < size; i++) list.add(Integer.toString(i * 7919 % 10007));
        list.sort(String::compareTo);
        sink += list.size();
    }

    static void measure(String name, Runnable work) {
        long start = clock.getCurrentThreadCpuTime();
        work.run();
        spent.merge(name, clock.getCurrentThreadCpuTime() - start, Long::sum);
    }

    public static void main(String[] arguments) {
        for (int i = 0; i < 1000; i++) {
            Arithmetic(2);
            Recursion(2);
            Sorting(2);
        }
        if (arguments.length > 0) System.out.println("compiled");
        while (arguments.length > 0) Arithmetic(10000);
        for (long end = clock.getCurrentThreadCpuTime() + 1200000000; clock.getCurrentThreadCpuTime() < end;) {
            measure("Arithmetic", () -> Arithmetic(10000));
            measure("Recursion", () -> Recursion(10000));
            measure("Sorting", () -> Sorting(10000));
        }
        spent.forEach((name, time) -> System.out.println(name + " " + time));
    }
}
