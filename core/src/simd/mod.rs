//! The few operations that differ between CPUs. Every backend gives the same results.

use crate::hash::{BLOCK, Block, Hasher};

cfg_if::cfg_if! {
    if #[cfg(all(
        any(
            target_feature = "sse2",
            target_feature = "simd128",
            all(target_arch = "aarch64", target_feature = "neon"),
        ),
        not(any(miri, feature = "portable")),
    ))] {
        mod vector;
        pub(crate) use vector::Baseline;
    } else {
        mod portable;
        pub(crate) use portable::Baseline;
    }
}

cfg_if::cfg_if! {
    if #[cfg(all(
        target_arch = "x86_64",
        target_feature = "sse2",
        not(any(miri, feature = "portable")),
    ))] {
        mod x86;
        pub(crate) use x86::{Avx2 as Wider, prefetch};
    } else {
        /// There is nothing wider to choose at run time.
        #[derive(Clone, Copy)]
        pub(crate) enum Wider {}

        impl Wider {
            fn detect() -> Option<Self> {
                None
            }

            pub(crate) fn run<R>(self, _pass: impl FnOnce(Baseline) -> R) -> R {
                match self {}
            }
        }

        #[inline(always)]
        pub(crate) fn prefetch<T>(_address: *const T) {}
    }
}

/// Whether flash and stack are scarce, and there is no branch predictor or data cache to please.
pub(crate) const MICROCONTROLLER: bool = cfg!(all(target_os = "none", target_pointer_width = "32"));

/// What this CPU offers beyond the build's target.
#[derive(Clone, Copy)]
pub(crate) struct Cpu(pub(crate) Option<Wider>);

impl Cpu {
    pub(crate) fn detect() -> Self {
        Self(Wider::detect())
    }
}

/// Evaluates an expression with the best backend, compiled for that backend's instructions.
macro_rules! dispatch {
    ($cpu:expr, |$backend:ident| $pass:expr) => {
        match $cpu.0 {
            Some(wider) => wider.run(
                #[inline(always)]
                |$backend| $pass,
            ),
            None => {
                let $backend = $crate::simd::Baseline;
                $pass
            }
        }
    };
}
pub(crate) use dispatch;

/// A block of ones, then one of zeros, in one cache line.
#[repr(align(64))]
struct Masks([Block; 2]);

/// The mask that keeps a word of this length, if it fits in a block.
#[inline(always)]
pub(crate) fn mask(len: usize) -> Option<&'static Block> {
    const MASKS: &Masks = &Masks([[0xFF; BLOCK], [0; BLOCK]]);
    if len > BLOCK {
        core::hint::cold_path();
        return None;
    }
    MASKS.0.as_flattened()[BLOCK - len..].first_chunk()
}

#[inline(always)]
fn parts(block: &Block) -> [u64; 4] {
    bytemuck::must_cast::<_, [u64; 4]>(*block).map(u64::from_le)
}

pub(crate) trait Backend: Copy {
    /// Bit `n` is set where `tags[n] == tag`.
    fn match_tag(self, tags: &[u8; 16], tag: u8) -> u16;

    /// [`Hasher::sum`] of the bytes under the mask.
    #[inline(always)]
    fn masked_sum(self, hasher: &Hasher, block: &Block, mask: &Block) -> u64 {
        let (block, mask) = (parts(block), parts(mask));
        hasher.sum(core::array::from_fn(|i| block[i] & mask[i]))
    }

    /// How many bytes the blocks share from their start.
    fn common_prefix(self, a: &Block, b: &Block) -> usize;
}

#[cfg(test)]
mod tests;
