//! The integer types that a cache can hold.

mod sealed {
    pub trait Sealed: TryFrom<u32> + Into<u32> {
        /// The largest id that fits.
        const MAX: u32;

        /// An id that is known to fit.
        fn narrow(id: u32) -> Self;
    }

    impl Sealed for u16 {
        const MAX: u32 = Self::MAX as u32;

        #[inline(always)]
        fn narrow(id: u32) -> Self {
            id as Self
        }
    }

    impl Sealed for u32 {
        const MAX: u32 = Self::MAX;

        #[inline(always)]
        fn narrow(id: u32) -> Self {
            id
        }
    }
}

pub(crate) use self::sealed::Sealed;

/// A token id: `u32`, or `u16` to fit more words in the same memory.
///
/// No id is ever truncated: the cache stores the type that it is given.
pub trait Id: bytemuck::Pod + Eq + core::fmt::Debug + Send + Sync + sealed::Sealed {}

impl Id for u16 {}
impl Id for u32 {}
