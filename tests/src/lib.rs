//! Models and scenarios shared by the tests and the fuzz targets.

pub mod hf;
pub mod patterns;
pub mod pools;
pub mod prompts;
pub mod table;
pub mod toy;
mod trained;

/// What a scenario got to, as evidence that scenarios test something.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reach {
    /// Something hit.
    pub hit: bool,
    /// Something was evicted.
    pub eviction: bool,
}

impl From<wordcache::Stats> for Reach {
    fn from(stats: wordcache::Stats) -> Self {
        Self { hit: stats.hits > 0, eviction: stats.evictions > 0 }
    }
}

/// The code in the documentation, compiled and run as tests.
#[cfg(doctest)]
mod documents {
    #[doc = include_str!("../../README.md")]
    mod readme {}
    #[doc = include_str!("../../docs/text.md")]
    mod text {}
    #[doc = include_str!("../../docs/long-texts.md")]
    mod long_texts {}
    #[doc = include_str!("../../docs/integrating.md")]
    mod integrating {}
    #[doc = include_str!("../../docs/embedded.md")]
    mod embedded {}
    #[doc = include_str!("../../docs/images.md")]
    mod images {}
    #[doc = include_str!("../../docs/prompt-cache.md")]
    mod prompt_cache {}
}
