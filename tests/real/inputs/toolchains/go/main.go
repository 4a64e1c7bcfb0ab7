// Spends its time in each way in which Go leaves a goroutine's stack, and prints the processor time
// that each way took, by the thread's own clock.
package main

import (
	"fmt"
	"os"
	"runtime"
	"syscall"
	"time"
	"unsafe"
)

type phase struct {
	name string
	run  func()
}

var sink uint64

var phases = []phase{{"main.compute", compute}, {"main.readClock", readClock},
	{"main.listCallers", listCallers}, {"main.growStacks", growStacks}}

func mix(value uint64) uint64 { return value*6364136223846793005 + 1 }

//go:noinline
func compute() {
	for i := 0; i < 150_000_000; i++ {
		sink = mix(sink)
	}
}

//go:noinline
func readClock() {
	start := time.Now()
	for i := 0; i < 2_000_000; i++ {
		sink += uint64(time.Since(start)) + uint64(time.Now().Nanosecond())
	}
}

//go:noinline
func listCallers() {
	addresses := make([]uintptr, 8)
	for i := 0; i < 500_000; i++ {
		sink += uint64(runtime.Callers(0, addresses))
	}
}

//go:noinline
func descend(depth int) uint64 {
	var pad [16]uint64
	if depth > 0 {
		pad[depth%16] = descend(depth - 1)
	}
	return pad[sink%16] + 1
}

// The stack grows in the first descent, and the others run on the larger one.
//
//go:noinline
func growStacks() {
	for i := 0; i < 100_000; i++ {
		sink += descend(100)
	}
}

func threadTime() int64 {
	const threadClock = 3
	var now syscall.Timespec
	syscall.RawSyscall(syscall.SYS_CLOCK_GETTIME, threadClock, uintptr(unsafe.Pointer(&now)), 0)
	return now.Nano()
}

// Each new goroutine starts with a small stack, and has it moved several times.
//
//go:noinline
func startGoroutines() {
	done := make(chan uint64)
	for i := 0; i < 2000; i++ {
		go func() { done <- descend(100) }()
		sink += <-done
	}
}

func main() {
	if len(os.Args) > 1 {
		startGoroutines()
		return
	}
	runtime.LockOSThread()
	for _, phase := range phases {
		start := threadTime()
		phase.run()
		fmt.Println(phase.name, threadTime()-start)
	}
}
