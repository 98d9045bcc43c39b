//! Images for the adapter.
//!
//! A loaded tokenizer gives up its merges only slowly, so an image is matched to the tokenizer's file.

use tokenizers::Result;

use super::{HfTokenizer, Inner};
use crate::image::{Aligned, Fingerprints, Freezable, Identity, Visit};
use crate::text::plan::Plan;
use crate::text::segments;
use crate::{ImageBuilder, PoolConfig};

/// What the adapter's images are made under. If a later version can give other ids, this must change.
const LIBRARY: &str = "tokenizers 1.0.1";

fn fingerprints(json: &[u8]) -> Fingerprints {
    let identity = Identity::of(json);
    Fingerprints {
        of_file: Some(identity.fingerprint()),
        of_tokenizer: identity.under(LIBRARY, |_| Vec::new()),
    }
}

impl HfTokenizer {
    /// Loads a `tokenizer.json`, and wraps it with an [`Image`](crate::Image) that was made for just
    /// those bytes. It starts with the image's words, and does not build a merge table if that has one.
    ///
    /// # Errors
    /// An [`ImageError`](crate::ImageError), a [`SizeError`](crate::SizeError), or that of `tokenizers`
    /// for the file. `downcast_ref` tells them apart.
    pub fn with_image(
        json: impl AsRef<[u8]>,
        image: impl AsRef<[u8]>,
        config: PoolConfig,
    ) -> Result<Self> {
        let image = Aligned::new(image.as_ref()).open_for_either(fingerprints(json.as_ref()))?;
        let budgets = segments::share_out(Some(config), None);
        Ok(Self::wrap(tokenizers::from_bytes(json)?, budgets, Some(image))?)
    }

    /// Starts on an image, which is to be matched to `json`: the file that this tokenizer was loaded from.
    ///
    /// # Errors
    /// That of `tokenizers` for the file, or if its strategy is not [`Chunks`](crate::Strategy::Chunks).
    pub fn image_builder(&self, json: impl AsRef<[u8]>) -> Result<ImageBuilder<'_>> {
        let of_file =
            Self::with_segment_budget(tokenizers::from_bytes(&json)?, PoolConfig::default(), 0)?;
        of_file.0.plan().ok_or("its text cannot be cut into chunks, so it cannot have an image")?;
        Ok(ImageBuilder::new(Freezing { running: self, of_file }, fingerprints(json.as_ref())))
    }
}

/// We cannot tell that a tokenizer came from some file. So it only suggests words, and their ids come from
/// one that surely did.
struct Freezing<'a> {
    running: &'a HfTokenizer,
    of_file: HfTokenizer,
}

impl Freezable<u32> for Freezing<'_> {
    fn plan(&self) -> &Plan<u32> {
        self.of_file.0.plan().expect("`image_builder` has checked")
    }

    fn ids_of(&self, chunk: &str) -> Option<Vec<u32>> {
        let mut ids = Vec::new();
        self.of_file.encode_continuation_into(chunk, &mut ids).ok().map(|()| ids)
    }

    fn each_table(&self, visit: Visit<'_>) {
        let Inner { pool, .. } = &*self.running.0;
        self.running.0.plan().inspect(|plan| plan.each_table(pool, visit));
    }
}
