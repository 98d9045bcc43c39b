//! An exact cache of token ids for tokenizers, with bounded memory.
//!
//! A tokenizer splits text into words and runs a slow model on each. Words repeat, so this crate
//! remembers their ids. It may forget a word. It never returns another word's ids.
//!
//! - [`TextCache`] goes in front of any tokenizer, and takes text. **Start here.** With the feature
//!   `json` it sets itself up from a tokenizer of `tokenizers` 0.x. It also reuses growing chats, stops at token limits,
//!   and takes a [`Stream`] of any size.
//! - `HfTokenizer` (feature `tokenizers`) wraps a Hugging Face tokenizer in one line.
//!   The feature also re-exports the version of `tokenizers` that it takes.
//! - An [`ImageBuilder`] freezes words and merges in one block of bytes, so that either starts warm.
//! - `CachedTokenizer` (feature `prompt`) remembers whole results by their exact input.
//! - The feature `metrics` publishes their statistics through version 0.25 of the `metrics` crate.
//!
//! If you split text into words yourself, [`WordCache`] serves one thread, [`Pool`] gives each thread
//! its own, and [`OwnedCuts`] makes them work for BPE on text without spaces. Then **a word's ids must
//! depend on its bytes alone**: give each model its own cache or pool, replace the two together when
//! the vocabulary changes, and never cache a model that samples.
//!
//! Without `std` or an allocator, use [`wordcache_core`], which is also re-exported here.

#![forbid(unsafe_code)]

mod cache;
#[cfg(any(feature = "json", feature = "tokenizers"))]
mod config;
mod cuts;
mod fork;
#[cfg(feature = "tokenizers")]
mod hf;
mod image;
#[cfg(feature = "metrics")]
mod meter;
mod pool;
#[cfg(feature = "prompt")]
mod prompt;
mod store;
mod text;
mod thread;

pub use cache::{DEFAULT_BUDGET, Owned, WordCache};
pub use cuts::OwnedCuts;
#[cfg(feature = "tokenizers")]
pub use hf::{HfTokenizer, Strategy};
pub use image::ImageBuilder;
pub use pool::{Pool, PoolConfig, PoolStats};
#[cfg(feature = "prompt")]
pub use prompt::{CachedTokenizer, Encode, PromptConfig, PromptConfigError, PromptStats};
#[cfg(feature = "prompt")]
pub use text::Framing;
pub use text::{
    DEFAULT_SEGMENT_BUDGET, Keep, MAX_UNSPLIT_BYTES, ReadError, SegmentStats, Stream, TextCache,
    TextCacheBuilder, TextCacheError, UncachedReason,
};
#[cfg(feature = "tokenizers")]
pub use tokenizers;
pub use wordcache_core;
pub use wordcache_core::{
    Batch, Cuts, CutsError, EncodeError, Fingerprint, Id, IdSink, Image, ImageError, Joiner,
    Lookup, MAX_WORD_BYTES, MAX_WORD_IDS, MIN_BUDGET, MergesError, RawCache, Rules, SizeError,
    Stats, StreamError, UnknownPattern, Vacant,
};
