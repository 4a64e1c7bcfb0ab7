// Spends its time in three functions, and prints the processor time that each took, by the thread's
// own clock. With an argument, it only allocates, in the ways that the standard library has.
use std::collections::{BTreeMap, HashMap};
use std::hint::black_box;

extern "C" {
    fn clock_gettime(clock: i32, now: *mut [i64; 2]) -> i32;
}

fn thread_time() -> i64 {
    const THREAD_CLOCK: i32 = 3;
    let mut now = [0; 2];
    unsafe { clock_gettime(THREAD_CLOCK, &mut now) };
    now[0] * 1_000_000_000 + now[1]
}

#[inline(never)]
fn sort_numbers(count: u64) {
    let mut values: Vec<u64> = (0..count * 4).map(|i| i.wrapping_mul(0x9e3779b97f4a7c15)).collect();
    values.sort();
    black_box(values);
}

#[inline(never)]
fn fill_maps(count: u64) {
    let hashed: HashMap<u64, Box<u64>> = (0..count / 2).map(|i| (i, Box::new(i))).collect();
    black_box(hashed.into_iter().collect::<BTreeMap<_, _>>());
}

#[inline(never)]
fn format_lines(count: u64) {
    for i in 0..count {
        black_box(format!("{} {:.3}", i, i as f64 / 7.0).to_uppercase().clone());
    }
}

fn main() {
    let count = if std::env::args().len() > 1 { 1000 } else { 1_000_000 };
    let phases: [(&str, fn(u64)); 3] =
        [("sort_numbers", sort_numbers), ("fill_maps", fill_maps), ("format_lines", format_lines)];
    for (name, run) in phases {
        let start = thread_time();
        run(black_box(count));
        println!("shares::{} {}", name, thread_time() - start);
    }
}
