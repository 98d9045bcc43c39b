//! The name, unit and description of every metric.

use metrics::Unit::{self, Bytes, Count};

/// A metric's name after the user's prefix, its unit and its description.
pub(super) type Name = (&'static str, Unit, &'static str);

/// The metrics of one kind of cache, in the order of the values in [`Totals`](super::Totals).
pub(crate) struct Names {
    pub(super) counters: &'static [Name],
    pub(super) gauges: [Name; 2],
}

pub(crate) const WORD: Names = Names {
    counters: &[
        ("word_hits_total", Count, "Words served from a word cache."),
        ("word_misses_total", Count, "Words sent to the model, those of uncached calls included."),
        ("word_evictions_total", Count, "Words dropped to make room."),
        ("word_bypassed_total", Count, "Missed words that were too large to store, or uncached."),
        ("word_uncached_calls_total", Count, "Calls that ran without a word cache."),
    ],
    gauges: [
        ("word_entries", Count, "Words held in the word caches."),
        ("word_bytes", Bytes, "Bytes in use in the word caches."),
    ],
};

pub(crate) const SEGMENT: Names = Names {
    counters: &[
        ("segment_hits_total", Count, "Long stretches of text served from the segment cache."),
        ("segment_misses_total", Count, "Long stretches of text that were looked for in vain."),
        ("segment_evictions_total", Count, "Segments dropped to make room."),
        ("segment_reused_bytes_total", Bytes, "Bytes of text served from the segment cache."),
    ],
    gauges: [
        ("segment_entries", Count, "Segments held."),
        ("segment_bytes", Bytes, "Bytes of the segment cache's entries."),
    ],
};

#[cfg(feature = "prompt")]
pub(crate) const PROMPT: Names = Names {
    counters: &[
        ("prompt_hits_total", Count, "Inputs served from the prompt cache."),
        ("prompt_misses_total", Count, "Inputs sent to the tokenizer."),
        ("prompt_evictions_total", Count, "Results dropped to make room."),
        ("prompt_oversized_total", Count, "Results that were too large to store."),
    ],
    gauges: [
        ("prompt_entries", Count, "Results held in the prompt cache."),
        ("prompt_bytes", Bytes, "Bytes of the prompt cache's entries."),
    ],
};
