//! An exact cache of token ids, keyed by word, with no `std` and no allocator.
//!
//! A tokenizer splits text into words and runs a slow model on each. Words repeat, so this crate
//! remembers their ids in buffers that you supply. It may forget a word. It never returns another
//! word's ids: every hit compares every byte.
//!
//! **Your one duty: a word's ids must depend on its bytes alone.** Give each model its own cache,
//! replace or [`clear`](RawCache::clear) the cache together with its model, and never cache a model
//! that samples.
//!
//! ```
//! use core::convert::Infallible;
//! use static_cell::ConstStaticCell;
//! use wordcache_core::{Batch, Cache, Storage};
//!
//! static STORAGE: ConstStaticCell<Storage<16_384>> = ConstStaticCell::new(Storage::EMPTY);
//!
//! let mut cache = Cache::<u16>::new(STORAGE.take(), 0x5eed)?;
//! let mut batch = Batch::new(b"to be to", [0..2, 3..5, 6..8]);
//! let mut out = [0; 64];
//! let written = cache.encode(&mut batch, &mut out, |word, ids| {
//!     ids.push(word[0].into()); // your model
//!     Ok::<_, Infallible>(())
//! })?;
//! assert!(batch.is_done());
//! assert_eq!(out[..written], [116, 98, 116]);
//! assert_eq!(cache.stats().hits, 1);
//! # Ok::<_, Box<dyn core::error::Error>>(())
//! ```
//!
//! [`encode`](RawCache::encode) is the fast path. For one word at a time there are
//! [`get`](RawCache::get), [`lookup`](RawCache::lookup) and
//! [`get_or_compute`](RawCache::get_or_compute). With a BPE model, add [`Cuts`] for text that has
//! no spaces.
//!
//! [`encode_text`](RawCache::encode_text) takes raw text instead of spans, and cuts it by [`Rules`].
//! With [`Merges`] it also works out most new words by itself, and a [`Joiner`] feeds it text that
//! arrives in pieces. An [`Image`] holds words and merges in flash, so that a device starts warm.

#![no_std]
#![cfg_attr(
    small,
    allow(
        clippy::modulo_one,
        clippy::unnecessary_min_or_max,
        reason = "some sizes are 0 or 1 in this profile"
    )
)]

#[cfg(test)]
extern crate std;

mod batch;
mod cache;
mod error;
mod hash;
#[cfg(feature = "hooks")]
#[doc(hidden)]
pub mod hooks;
mod id;
mod image;
mod le;
mod merges;
mod no_panic;
mod output;
mod profile;
mod simd;
mod split;
mod stats;
mod storage;
mod table;
mod text;

pub use batch::Batch;
pub use cache::{Cache, Lookup, RawCache, Vacant};
pub use error::{EncodeError, SizeError};
pub use id::Id;
pub use image::{Fingerprint, Image, ImageError, ImageParts};
pub use merges::{BpeModel, Merges, MergesError, Ranks, Token};
pub use output::{IdSink, Output};
pub use split::{Cuts, CutsError, Rules, UnknownPattern};
pub use stats::Stats;
pub use storage::{Borrowed, Buffers, MIN_BUDGET, Split, Storage};
pub use table::group::Group;
pub use table::record::{MAX_WORD_BYTES, MAX_WORD_IDS};
pub use text::{Joiner, Scratch, StreamError, TextPlan};

/// What the crate `wordcache` makes [`Rules`] from. Not a stable API.
#[doc(hidden)]
pub mod rules {
    pub use crate::merges::MAX_TOKEN;
    pub use crate::split::{
        Bytes, GPT2_REGEX, Pattern, Rule, Words, is_long_settled, is_same_regex, kind_number,
        pattern_in_file,
    };
}

/// Runs an `#[inline(always)]` closure, compiled for the widest vectors that this CPU has. It lets the
/// crate `wordcache` use them with no unsafe code. Not a stable API.
#[doc(hidden)]
#[inline(always)]
pub fn in_widest_vectors<R>(run: impl FnOnce() -> R) -> R {
    simd::dispatch!(simd::Cpu::detect(), |_backend| run())
}
