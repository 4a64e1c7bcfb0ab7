// Panics through hooked frames that have destructors.
struct Guard(u32);

impl Drop for Guard {
    fn drop(&mut self) {
        println!("dropped {}", self.0);
    }
}

#[no_mangle]
#[inline(never)]
pub fn dive(depth: u32) {
    let _guard = Guard(depth);
    if std::hint::black_box(depth) == 0 {
        std::panic::resume_unwind(Box::new(()));
    }
    dive(depth - 1);
}

fn main() {
    for _ in 0..2 {
        println!("{}", std::panic::catch_unwind(|| dive(2)).is_err());
    }
}
