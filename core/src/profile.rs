//! The two ways to build the crate. Both give the same ids.
//!
//! - `fast` looks many words up at a time, with vector instructions and prefetching.
//! - `small` takes one word at a time, with a smaller hash and less inlining. It suits a CPU that
//!   is short of flash and stack, and has no data cache or branch predictor.
//!
//! `build.rs` picks one from the target, unless the variable `WORDCACHE_PROFILE` names it.

#[cfg(target_pointer_width = "16")]
compile_error!("wordcache-core needs 32-bit or 64-bit pointers: its slots have 24 bits");

/// Whether this is the `small` profile.
pub(crate) const SMALL: bool = cfg!(small);

/// Tells the compiler that the branch which calls this is rare. `core::hint` has it only from Rust 1.95.
#[cold]
#[inline]
pub(crate) fn cold_path() {}
