//! The few operations that differ between CPUs. Every backend gives the same results.

#[cfg(any(test, feature = "hooks", not(vectors)))]
mod portable;
#[cfg(test)]
mod tests;
#[cfg(vectors)]
mod vector;
#[cfg(x86)]
pub(crate) mod x86;

#[cfg(not(vectors))]
pub(crate) use portable::Portable as Baseline;
#[cfg(all(vectors, any(test, feature = "hooks")))]
pub(crate) use portable::Portable;
#[cfg(vectors)]
pub(crate) use vector::Vector as Baseline;

/// Bytes that are hashed or compared in one step.
pub(crate) const BLOCK: usize = 32;

pub(crate) type Block = [u8; BLOCK];

/// The backend that a cache's batch path runs on.
#[derive(Clone, Copy)]
pub(crate) enum Cpu {
    /// What every CPU of the build's target has.
    Baseline,
    #[cfg(x86)]
    Avx2(x86::Avx2),
    /// Lets tests run the plain-integer backend on a CPU that has vectors.
    #[cfg(all(vectors, any(test, feature = "hooks")))]
    Portable,
}

impl Cpu {
    /// The best backend for this CPU.
    pub(crate) fn detect() -> Self {
        #[cfg(x86)]
        if let Some(avx2) = x86::Avx2::detect() {
            return Self::Avx2(avx2);
        }
        Self::Baseline
    }
}

#[cfg(any(test, feature = "hooks"))]
impl Cpu {
    pub(crate) const KINDS: usize = 3;

    /// Each backend in turn, with the best one in place of any that the CPU lacks.
    pub(crate) fn nth(index: usize) -> Self {
        match index {
            1 => Self::Baseline,
            #[cfg(vectors)]
            2 => Self::Portable,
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
}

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
    MASKS.0.as_flattened().get(BLOCK - len..)?.first_chunk()
}

/// A block as four little-endian integers.
#[inline(always)]
fn parts(block: &Block) -> [u64; 4] {
    bytemuck::must_cast::<_, [u64; 4]>(*block).map(u64::from_le)
}

/// NH, from UMAC: add a key to each 32-bit half of each part, multiply the halves, and sum.
#[inline(always)]
pub(crate) fn nh(keys: &[u32; 8], parts: [u64; 4]) -> u64 {
    let products = parts.into_iter().zip(keys.as_chunks().0).map(|(part, &[low, high])| {
        u64::from((part as u32).wrapping_add(low))
            * u64::from(((part >> 32) as u32).wrapping_add(high))
    });
    products.fold(0, u64::wrapping_add)
}

pub(crate) trait Backend: Copy {
    /// Bit `n` is set where `tags[n] == tag`.
    fn match_tag(self, tags: &[u8; 16], tag: u8) -> u16;

    /// [`nh`] of the bytes under the mask.
    #[inline(always)]
    fn masked_nh(self, keys: &[u32; 8], block: &Block, mask: &Block) -> u64 {
        let (block, mask) = (parts(block), parts(mask));
        nh(keys, core::array::from_fn(|i| block[i] & mask[i]))
    }

    /// How many bytes the blocks share from their start.
    fn common_prefix(self, a: &Block, b: &Block) -> usize;
}
