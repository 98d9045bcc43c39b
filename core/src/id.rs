//! The integer types that a cache can hold.

mod sealed {
    pub trait Sealed {}
    impl Sealed for u16 {}
    impl Sealed for u32 {}
}

/// A token id: `u32`, or `u16` to fit more words in the same memory.
///
/// The cache stores the type that it is given and converts nothing, so no id is ever truncated.
pub trait Id: bytemuck::Pod + Eq + core::fmt::Debug + Send + Sync + sealed::Sealed {}

impl Id for u16 {}
impl Id for u32 {}
