//! A cut filter that owns its buffer.

use std::ops::Deref;

use crate::Cuts;

/// Enough for the largest vocabularies, and small enough to stay in a CPU's second-level cache.
const BYTES: usize = 64 << 10;

/// [`Cuts`] in 64 KiB of heap. Read there what the model must guarantee.
#[derive(Clone, Debug)]
pub struct OwnedCuts(Cuts<Box<[u8]>>);

impl OwnedCuts {
    /// A filter that never cuts inside any of `tokens`, nor next to a character in `uncut`.
    pub fn new(
        tokens: impl IntoIterator<Item = impl AsRef<[u8]>>,
        uncut: impl IntoIterator<Item = char>,
    ) -> Self {
        Self(Cuts::build(vec![0; BYTES].into(), tokens, uncut).expect("the buffer is large enough"))
    }
}

impl Deref for OwnedCuts {
    type Target = Cuts<Box<[u8]>>;

    #[inline]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}
