//! The few operations that differ between CPUs. Every backend gives the same results.

mod backend;
#[cfg(neon)]
mod neon;
#[cfg(any(test, feature = "hooks", not(vectors)))]
mod portable;
pub(crate) mod runs;
#[cfg(test)]
mod tests;
pub(crate) mod text;
#[cfg(vectors)]
mod vector;
#[cfg(x86)]
pub(crate) mod x86;

#[cfg(neon)]
pub(crate) use neon::Neon as Baseline;
#[cfg(not(vectors))]
pub(crate) use portable::Portable as Baseline;
#[cfg(all(vectors, any(test, feature = "hooks")))]
pub(crate) use portable::Portable;
#[cfg(all(vectors, not(neon)))]
pub(crate) use vector::Vector as Baseline;

pub(crate) use self::backend::{
    BLOCK, Backend, Block, HALF, Half, LINE, Line, RuleSets, SET, dot_of_half, nh_of_half,
    short_key,
};

/// The backend that a cache's batch path runs on.
#[derive(Clone, Copy)]
pub(crate) enum Cpu {
    /// What every CPU of the build's target has.
    Baseline,
    #[cfg(x86)]
    Avx2(x86::Avx2),
    #[cfg(x86)]
    Avx512(x86::Avx512),
    /// Lets tests run the plain-integer backend on a CPU that has vectors.
    #[cfg(all(vectors, any(test, feature = "hooks")))]
    Portable,
}

impl Cpu {
    /// The best backend for this CPU.
    pub(crate) fn detect() -> Self {
        #[cfg(x86)]
        if let Some(avx2) = x86::Avx2::detect() {
            return x86::Avx512::detect().map_or(Self::Avx2(avx2), Self::Avx512);
        }
        Self::Baseline
    }
}

#[cfg(any(test, feature = "hooks"))]
impl Cpu {
    pub(crate) const KINDS: usize = 4;

    /// Each backend in turn, with the best one in place of any that the CPU lacks.
    pub(crate) fn nth(index: usize) -> Self {
        match index {
            1 => Self::Baseline,
            #[cfg(vectors)]
            2 => Self::Portable,
            #[cfg(x86)]
            3 => x86::Avx2::detect().map_or_else(Self::detect, Self::Avx2),
            _ => Self::detect(),
        }
    }
}

/// Evaluates an expression with the chosen backend, compiled for that backend's instructions.
macro_rules! dispatch {
    ($cpu:expr, |$backend:ident| $pass:expr) => {
        match $cpu {
            $crate::simd::Cpu::Baseline => {
                let $backend = $crate::simd::Baseline;
                $pass
            }
            #[cfg(x86)]
            $crate::simd::Cpu::Avx2(avx2) => avx2.run(
                #[inline(always)]
                |$backend| $pass,
            ),
            #[cfg(x86)]
            $crate::simd::Cpu::Avx512(avx512) => avx512.run(
                #[inline(always)]
                |$backend| $pass,
            ),
            #[cfg(all(vectors, any(test, feature = "hooks")))]
            $crate::simd::Cpu::Portable => {
                let $backend = $crate::simd::Portable;
                $pass
            }
        }
    };
}
pub(crate) use dispatch;

/// Asks the CPU to start loading this address, where it can be asked.
#[inline(always)]
pub(crate) fn prefetch<T>(_address: *const T) {
    #[cfg(x86)]
    x86::prefetch(_address);
    #[cfg(neon)]
    neon::prefetch(_address);
}

/// Makes the compiler align the stack frame of the calling function to a cache line.
///
/// It otherwise spills wide vectors at any multiple of 16 bytes. Reading such a spill straight back
/// stalls the CPU, which made the splitter twice as slow in every other process.
#[inline(always)]
pub(crate) fn align_stack() {
    #[cfg(x86)]
    {
        #[repr(align(64))]
        struct Aligned(#[expect(dead_code, reason = "only its address matters")] u8);
        core::hint::black_box(&mut Aligned(0));
    }
}

/// Keeps the compiler from making its vectors across sets, which would need gathers and scatters.
#[inline(always)]
pub(crate) fn end_of_pass() {
    core::hint::black_box(());
}

#[inline(always)]
pub(crate) fn half_of(block: &Block, half: usize) -> &Half {
    &bytemuck::must_cast_ref::<_, [Half; 2]>(block)[half % 2]
}
