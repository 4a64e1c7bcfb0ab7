package main

// void sort_in_c(void);
// void call_back_from_c(void);
import "C"

func init() {
	phases = append(phases, phase{"main.callC", callC}, phase{"main.callThroughC", callThroughC})
}

//go:noinline
func callC() { C.sort_in_c() }

//go:noinline
func callThroughC() { C.call_back_from_c() }

//export calledBack
func calledBack() {
	for i := 0; i < 100_000_000; i++ {
		sink = mix(sink)
	}
}
