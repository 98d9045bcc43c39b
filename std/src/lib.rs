//! An exact cache of token ids for tokenizers, with bounded memory.
//!
//! A tokenizer splits text into words and runs a slow model on each. Words repeat, so this crate
//! remembers their ids. It may forget a word. It never returns another word's ids.
//!
//! **Your one duty: a word's ids must depend on its bytes alone.** Give each model its own cache,
//! clear it when the vocabulary changes, and never cache a model that samples.
//!
//! - [`WordCache`] serves one thread.
//! - [`Pool`] gives each thread its own `WordCache`.
//!
//! Without `std` or an allocator, use [`wordcache_core`].

#![forbid(unsafe_code)]

mod cache;
mod pool;
mod slots;

pub use cache::{DEFAULT_BUDGET, Owned, WordCache};
pub use pool::{Pool, PoolConfig, PoolStats};
pub use wordcache_core::{
    Batch, EncodeError, Id, IdSink, Lookup, MAX_WORD_BYTES, MAX_WORD_IDS, MIN_BUDGET, RawCache,
    SizeError, Stats, Vacant,
};
