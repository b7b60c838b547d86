//! Clocks, in nanoseconds.

use crate::boundary::*;
use krait_runtime::{os, syscall};

const NANOSECONDS_PER_SECOND: i64 = 1_000_000_000;

macro_rules! clocks {
    ($($clock:ident: $($function:ident)*;)*) => {$($(
        #[unsafe(no_mangle)]
        pub extern "C" fn $function(result: &mut i64) -> c_int {
            let mut now: libc::timespec = os::zeroed();
            let status = syscall!(clock_gettime(libc::$clock, &mut now));
            *result = now.tv_sec * NANOSECONDS_PER_SECOND + now.tv_nsec;
            status.unwrap_or(-1)
        }
    )*)*};
}

clocks! {
    CLOCK_MONOTONIC: PyTime_Monotonic PyTime_MonotonicRaw PyTime_PerfCounter PyTime_PerfCounterRaw;
    CLOCK_REALTIME: PyTime_Time PyTime_TimeRaw;
}

#[unsafe(no_mangle)]
pub extern "C" fn PyTime_AsSecondsDouble(time: i64) -> f64 {
    if time % NANOSECONDS_PER_SECOND == 0 { (time / NANOSECONDS_PER_SECOND) as f64 } else { time as f64 / 1e9 }
}
