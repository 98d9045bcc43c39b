//! The pre-tokenizer and model of `tokenizers`, with the buffers that a thread keeps for them.

use tokenizers::models::bpe::{BPE, BpeConfig, BpeScratch};
use tokenizers::pipeline::{
    Model, ModelScratch, PreTokenize, PreTokenizerScratch, Span, Tokenize, normalize_all,
};
use tokenizers::{Result, Token, Tokenizer};

use super::letters::Letters;
use super::private;
use crate::fork::TryCell;

/// Scratch space grows with its input. It is freed after one that is longer than this.
const KEEP_BYTES: usize = 256 << 10;

/// The same for the model, which needs far more space for each byte of a word.
const KEEP_WORD_BYTES: usize = 16 << 10;

/// The most [`Spares`] that are kept. `tokenizers` keeps as many for its own calls.
const MAX_SPARES: usize = 256;

/// What a thread keeps between calls, beside its cache.
#[derive(Default)]
pub(super) struct Scratch {
    pub(super) letters: Letters,
    pub(super) splitter: Splitter,
    pub(super) model: ModelRunner,
    /// The longest text that the buffers have held.
    pub(super) longest: usize,
}

impl Scratch {
    #[inline]
    pub(super) fn trim(&mut self) {
        if self.longest > KEEP_BYTES {
            (self.splitter, self.longest) = Default::default();
        }
        if self.model.longest > KEEP_WORD_BYTES {
            self.model = ModelRunner::default();
        }
    }
}

/// Scratch space for calls that find every cache busy. Making it anew for each call would cost more
/// than encoding a short text. There are only as many as such calls have ever run at once.
pub(super) struct Spares(Box<[TryCell<Box<Scratch>>]>);

impl Spares {
    pub(super) fn new() -> Self {
        Self((0..MAX_SPARES).map(|_| TryCell::default()).collect())
    }

    #[cold]
    pub(super) fn with<R>(&self, job: impl FnOnce(&mut Scratch) -> R) -> R {
        match self.0.iter().find_map(TryCell::try_lock) {
            Some(mut spare) => job(spare.get_or_insert_default()),
            None => job(&mut Scratch::default()),
        }
    }
}

/// Some normalizers and pre-tokenizers build a table on first use, under a lock that a fork could
/// leave stuck. This makes that first use now. Any error will come again from a real call.
pub(super) fn build_lazy_tables(tokenizer: &Tokenizer) {
    _ = normalize_all(tokenizer.get_normalizers(), "a");
    _ = Splitter::default().split(tokenizer, "a", true);
}

/// Scratch space without the word cache of `tokenizers`, which matches long words by hash alone.
///
/// A scratch belongs to no model in the pinned version, so an empty model can supply it. That spares
/// rebuilding the real one with its cache off.
pub(super) fn for_bpe() -> BpeScratch {
    let mut config = BpeConfig::default();
    config.cache_capacity = 0;
    BPE::from_config(config).expect("an empty model is valid").init_scratch()
}

/// The pre-tokenizer's spans hold 32-bit offsets.
#[inline]
fn addressable(text: &str) -> Result<&str> {
    let too_long =
        |_| format!("{} bytes of text are over the pre-tokenizer's limit of 4 GiB", text.len());
    Ok(u32::try_from(text.len()).map(|_| text).map_err(too_long)?)
}

#[derive(Default)]
pub(super) struct Splitter {
    piece: String,
    scratch: PreTokenizerScratch,
    spans: Vec<Span>,
}

impl Splitter {
    /// Runs the piece normalizer and the pre-tokenizer.
    #[inline]
    pub(super) fn split<'a>(
        &'a mut self,
        tokenizer: &Tokenizer,
        mut piece: &'a str,
        opens: bool,
    ) -> Result<(&'a str, &'a [Span])> {
        if let Some(normalizer) = tokenizer.get_piece_normalizer() {
            private::normalize_piece(
                normalizer,
                addressable(piece)?,
                opens,
                (&mut self.scratch, &mut self.spans),
                &mut self.piece,
            )?;
            piece = &self.piece;
        }
        self.spans.clear();
        tokenizer.get_pre_tokenizer().pre_tokenize(
            addressable(piece)?,
            &mut self.scratch,
            &mut self.spans,
        )?;
        Ok((piece, &self.spans))
    }
}

#[derive(Default)]
pub(super) struct ModelRunner {
    scratch: Option<ModelScratch>,
    tokens: Vec<Token>,
    longest: usize,
}

impl ModelRunner {
    #[inline]
    pub(super) fn ids(&mut self, model: &Model, word: &str) -> Result<impl Iterator<Item = u32>> {
        let scratch = self.scratch.get_or_insert_with(|| match model {
            Model::BPE(_) => ModelScratch::BPE(for_bpe()),
            _ => model.init_scratch(),
        });
        self.longest = self.longest.max(word.len());
        self.tokens.clear();
        model.tokenize(word, scratch, &mut self.tokens)?;
        Ok(self.tokens.iter().map(|token| token.id()))
    }
}
