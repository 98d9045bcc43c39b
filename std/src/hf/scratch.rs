//! Their pre-tokenizer and model, with the buffers that a thread keeps for them.

use tokenizers::pipeline::{Model, ModelScratch, PreTokenize, PreTokenizerScratch, Span, Tokenize};
use tokenizers::{Result, Token, Tokenizer};

use super::{bpe, private};

/// Scratch space grows with its input. It is freed after one that is longer than this.
const KEEP_BYTES: usize = 256 << 10;

/// The same for the model, which needs far more space for each byte of a word.
const KEEP_WORD_BYTES: usize = 16 << 10;

/// What a thread keeps between calls, beside its cache.
#[derive(Default)]
pub(super) struct Scratch {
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

/// Their spans hold 32-bit offsets.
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
            Model::BPE(_) => ModelScratch::BPE(bpe::scratch()),
            _ => model.init_scratch(),
        });
        self.longest = self.longest.max(word.len());
        self.tokens.clear();
        model.tokenize(word, scratch, &mut self.tokens)?;
        Ok(self.tokens.iter().map(|token| token.id()))
    }
}
