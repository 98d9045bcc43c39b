//! Opening an [`Image`] for the tokenizer that it was made for.
//!
//! Users store images, so how a fingerprint is worked out must never change.

mod builder;

use std::sync::Arc;

use twox_hash::XxHash3_128;
use wordcache_core::{Fingerprint, Image, ImageError};

pub use self::builder::ImageBuilder;
pub(crate) use self::builder::{Freezable, Visit};

/// A text on which libraries, their versions and split patterns give different ids.
const TELLING: &str = "It's 1234567 o'CLOCK,  camelCase\n\n/path \t\r\n  x \u{61D}\u{2E43} e\u{301}\u{1AC1}\u{323} \
                       İß ﬁ 中文カナ 한글 мир नमस्ते 🙂\u{1FAE8} ``a'' zqxjkvw <s> ";

/// A hash of what a tokenizer was made from: its file, or its vocabulary.
#[derive(Clone, Copy)]
pub(crate) struct Identity(u128);

/// The two fingerprints that an image for some tokenizer may have.
#[derive(Clone, Copy)]
pub(crate) struct Fingerprints {
    /// For an image whose ids all came from our merges. They follow from the file, whatever reads it.
    pub(crate) of_file: Option<Fingerprint>,
    /// For any other, whose ids may also depend on the library and its version.
    pub(crate) of_tokenizer: Fingerprint,
}

impl Identity {
    pub(crate) fn of(bytes: &[u8]) -> Self {
        Self(XxHash3_128::oneshot(bytes))
    }

    pub(crate) fn of_ranks(ranks: &[(Box<[u8]>, u32)]) -> Self {
        // A sum, so that their order does not matter.
        let hashes =
            ranks.iter().map(|(bytes, id)| XxHash3_128::oneshot_with_seed((*id).into(), bytes));
        Self(hashes.fold(0, u128::wrapping_add))
    }

    pub(crate) fn fingerprint(self) -> Fingerprint {
        Fingerprint(self.0.to_le_bytes())
    }

    /// The fingerprint of this identity under some library, which `ids_of` calls.
    pub(crate) fn under(self, library: &str, ids_of: impl FnOnce(&str) -> Vec<u32>) -> Fingerprint {
        let ids = ids_of(TELLING).into_iter().flat_map(u32::to_le_bytes);
        Self::of(
            &self.0.to_le_bytes().into_iter().chain(library.bytes()).chain(ids).collect::<Vec<_>>(),
        )
        .fingerprint()
    }
}

/// A copy of an image that starts on a cache line, so that each of its groups and buckets is one.
#[derive(Clone)]
pub(crate) struct Aligned {
    bytes: Arc<Vec<u8>>,
    start: usize,
}

impl Aligned {
    pub(crate) fn new(image: &[u8]) -> Self {
        let mut bytes = Vec::<u8>::with_capacity(image.len() + 63);
        let start = bytes.as_ptr().addr().wrapping_neg() % 64;
        bytes.resize(start, 0);
        bytes.extend_from_slice(image);
        Self { bytes: Arc::new(bytes), start }
    }

    pub(crate) fn open(&self, tokenizer: Fingerprint) -> Result<Image<Self>, ImageError> {
        Image::from_bytes(self.clone(), tokenizer)
    }

    pub(crate) fn open_for_either(
        &self,
        fingerprints: Fingerprints,
    ) -> Result<Image<Self>, ImageError> {
        match fingerprints.of_file.map(|fingerprint| self.open(fingerprint)) {
            None | Some(Err(ImageError::OtherTokenizer)) => self.open(fingerprints.of_tokenizer),
            Some(opened) => opened,
        }
    }
}

impl AsRef<[u8]> for Aligned {
    #[inline]
    fn as_ref(&self) -> &[u8] {
        &self.bytes[self.start..]
    }
}
