//! The backends that x86-64 chooses at run time, and prefetching.
//!
//! Each backend's type is a proof that the CPU has its instructions: only `detect` makes one.
//! `docs/design.md` has the measured gains.

#![allow(unsafe_code)]

mod avx2;
mod avx512;

use core::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};

pub(crate) use self::avx2::Avx2;
pub(crate) use self::avx512::Avx512;

#[inline(always)]
pub(super) fn prefetch<T>(address: *const T) {
    // SAFETY: this module is built only for targets with SSE2, and a prefetch of any address,
    // valid or not, neither faults nor reads.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(address.cast()) }
}
