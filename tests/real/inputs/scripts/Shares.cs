// Prints the CPU time that it measured in each of its phases. Both Mono and .NET build it.
using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

class Shares {
    const MethodImplOptions Apart = MethodImplOptions.NoInlining;
    static double sink;
    static Dictionary<string, double> spent = new Dictionary<string, double>();

    [DllImport("libc")] static extern int clock_gettime(int clock, long[] time);

    static double ThreadSeconds() {
        var time = new long[2];
        clock_gettime(3, time);
        return time[0] + time[1] / 1e9;
    }

    [MethodImpl(Apart)] static double Spin(int count) {
        double x = 1;
        for (int i = 0; i < count; i++) x = x * 1.0000001 + 1e-9;
        return x;
    }

    [MethodImpl(Apart)] static void Arithmetic() { sink += Spin(3000000); }

    [MethodImpl(Apart)] static int Fibonacci(int n) {
        return n < 2 ? n : Fibonacci(n - 1) + Fibonacci(n - 2);
    }

    [MethodImpl(Apart)] static void Recursion() { sink += Fibonacci(29); }

    [MethodImpl(Apart)] static void Sorting() {
        var list = new List<string>();
        for (int i = 0; i < 10000; i++) list.Add((i * 7919 % 10007).ToString());
        list.Sort((a, b) => string.CompareOrdinal(a, b));
        sink += list.Count;
    }

    [MethodImpl(Apart)] static void WaitForPad() {
        Thread.Sleep(100);
        sink++;
    }

    static void Measure(string name, Action work) {
        double start = ThreadSeconds(), before;
        work();
        spent.TryGetValue(name, out before);
        spent[name] = before + ThreadSeconds() - start;
    }

    static void Main() {
        for (double end = ThreadSeconds() + 1.2; ThreadSeconds() < end;) {
            Measure("Arithmetic", Arithmetic);
            Measure("Recursion", Recursion);
            Measure("Sorting", Sorting);
        }
        WaitForPad();
        foreach (var phase in spent) Console.WriteLine(phase.Key + " " + (int)(phase.Value * 1e6));
    }
}
