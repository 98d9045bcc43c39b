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
        Self::for_at_most(usize::MAX, tokens, uncut)
    }

    /// A smaller filter for a small vocabulary, as an image of one is likely meant for flash.
    pub(crate) fn for_at_most(
        count: usize,
        tokens: impl IntoIterator<Item = impl AsRef<[u8]>>,
        uncut: impl IntoIterator<Item = char>,
    ) -> Self {
        let buffer = vec![0; count.saturating_mul(2).clamp(BYTES / 16, BYTES)];
        Self(Cuts::build(buffer.into(), tokens, uncut).expect("the buffer is large enough"))
    }
}

impl Deref for OwnedCuts {
    type Target = Cuts<Box<[u8]>>;

    #[inline]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}
