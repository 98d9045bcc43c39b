//! A hash of every byte of a long text.

use twox_hash::XxHash3_64;

/// XXH3 with a random key. It is quick on long inputs because it picks its vector width at run time.
pub(crate) struct FullHasher([u8; 192]);

impl FullHasher {
    pub(crate) fn new() -> Self {
        let seeds = ahash::RandomState::new();
        Self(std::array::from_fn(|at| seeds.hash_one(at) as u8))
    }

    #[inline]
    pub(crate) fn hash(&self, bytes: &[u8]) -> u64 {
        XxHash3_64::oneshot_with_secret(&self.0, bytes).expect("the secret has the standard length")
    }
}
