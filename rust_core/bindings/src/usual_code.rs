//! Brings the machine code that most compiles run back into the cache, in one sweep.
//!
//! A small compile runs most of its code once. After other work, such as a front end's, it waits for each line in turn.
//! Reading them all first saves a tenth of it, and a prefetch hint half as much. That is the reason for `unsafe` here.
//!
//! `tools/build_backend.py` has the linker put that code between the two functions below. In any other build, they
//! enclose nothing, or code that is of no use and does no harm.

use std::cell::Cell;
use std::hint::black_box;
use std::time::{Duration, Instant};

/// If the last compile began less long ago, the code is still cached. A needless sweep takes under 1% of this.
const INTERVAL: Duration = Duration::from_millis(2);
const MOST_BYTES: usize = 1 << 20;
const LINE: usize = 64;

// Their bodies differ, or they would become one function.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C" fn amdgpu_cc_usual_code_start() -> u8 {
    black_box(0)
}

#[unsafe(no_mangle)]
#[inline(never)]
extern "C" fn amdgpu_cc_usual_code_end() -> u8 {
    black_box(1)
}

thread_local!(static LAST_COMPILE: Cell<Option<Instant>> = const { Cell::new(None) });

pub fn fetch() {
    if !cfg!(all(target_os = "linux", target_arch = "x86_64")) {
        return;
    }
    let now = Instant::now();
    if LAST_COMPILE.replace(Some(now)).is_none_or(|last| now - last < INTERVAL) {
        return;
    }
    let [start, end] = [amdgpu_cc_usual_code_start, amdgpu_cc_usual_code_end].map(|it| it as *const u8);
    let bytes = end.addr().wrapping_sub(start.addr());
    for offset in (0..if bytes <= MOST_BYTES { bytes } else { 0 }).step_by(LINE) {
        // SAFETY: it lies between two functions of this library, whose code is one readable mapping.
        unsafe { start.wrapping_add(offset).read_volatile() };
    }
}
