//! An exact cache of token ids for tokenizers, with bounded memory.
//!
//! A tokenizer splits text into words and runs a slow model on each. Words repeat, so this crate
//! remembers their ids. It may forget a word. It never returns another word's ids.
//!
//! **Your one duty: a word's ids must depend on its bytes alone.** Give each model its own cache
//! or pool, replace the two together when the vocabulary changes, and never cache a model that samples.
//!
//! - [`WordCache`] serves one thread.
//! - [`Pool`] gives each thread its own `WordCache`.
//! - [`OwnedCuts`] makes them work for BPE on text without spaces.
//! - `HfTokenizer` (feature `tokenizers`) wraps a Hugging Face tokenizer in one line.
//!   The feature also re-exports the version of `tokenizers` that it takes.
//! - `CachedTokenizer` (feature `prompt`) remembers whole results by their exact input.
//! - The feature `metrics` publishes their statistics through version 0.25 of the `metrics` crate.
//!
//! Without `std` or an allocator, use [`wordcache_core`].

#![forbid(unsafe_code)]

mod cache;
mod cuts;
mod fork;
#[cfg(feature = "tokenizers")]
mod hf;
#[cfg(feature = "metrics")]
mod meter;
mod pool;
#[cfg(feature = "prompt")]
mod prompt;
#[cfg(feature = "prompt")]
mod store;
mod thread;

pub use cache::{DEFAULT_BUDGET, Owned, WordCache};
pub use cuts::OwnedCuts;
#[cfg(feature = "tokenizers")]
pub use hf::{HfTokenizer, Strategy};
pub use pool::{Pool, PoolConfig, PoolStats};
#[cfg(feature = "prompt")]
pub use prompt::{CachedTokenizer, Encode, PromptConfig, PromptConfigError, PromptStats};
#[cfg(feature = "tokenizers")]
pub use tokenizers;
pub use wordcache_core::{
    Batch, Cuts, CutsError, EncodeError, Id, IdSink, Lookup, MAX_WORD_BYTES, MAX_WORD_IDS,
    MIN_BUDGET, RawCache, SizeError, Stats, Vacant,
};
