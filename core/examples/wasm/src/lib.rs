//! A WASM module with a static cache in front of `wordchipper`'s BPE. `run.mjs` drives it.

mod vocabulary;

use std::cell::RefCell;
use std::convert::Infallible;
use std::ops::Range;
use std::sync::Arc;

use static_cell::ConstStaticCell;
use wordcache_core::{Batch, Cache, Storage};
use wordchipper::UnifiedTokenVocab;
use wordchipper::encoders::token_span_encoder::{SpanEncoder, SpanEncoderSelector};
use wordchipper::spanners::{SpanRef, TextSpanner, TextSpannerBuilder};

static STORAGE: ConstStaticCell<Storage<{ 2 << 20 }>> = ConstStaticCell::new(Storage::EMPTY);

struct Model {
    vocabulary: UnifiedTokenVocab<u32>,
    merger: Box<dyn SpanEncoder<u32>>,
}

impl Model {
    fn append(&mut self, word: &[u8], ids: &mut Vec<u32>) {
        match self.vocabulary.lookup_token(word) {
            Some(id) => ids.push(id),
            None => self.merger.encode_append_compound_span(&self.vocabulary, word, ids),
        }
    }
}

struct Tokenizer {
    splitter: Arc<dyn TextSpanner>,
    model: Model,
    cache: Cache<'static>,
    text: Vec<u8>,
    spans: Vec<Range<usize>>,
    ids: Vec<u32>,
}

thread_local!(static TOKENIZER: RefCell<Option<Tokenizer>> = const { RefCell::new(None) });

fn with<R>(job: impl FnOnce(&mut Tokenizer) -> R) -> R {
    TOKENIZER.with_borrow_mut(|tokenizer| job(tokenizer.as_mut().expect("`init` comes first")))
}

/// Loads the vocabulary. Call it once, with a random seed: WASM has no source of its own.
#[unsafe(no_mangle)]
pub extern "C" fn init(seed: u64) {
    let vocabulary = vocabulary::cl100k();
    let merger = SpanEncoderSelector::SingleThreadDefault.span_encoder_builder(&vocabulary)();
    TOKENIZER.set(Some(Tokenizer {
        splitter: TextSpannerBuilder::default(&vocabulary),
        model: Model { vocabulary, merger },
        cache: Cache::new(STORAGE.take(), seed).expect("a valid budget"),
        text: Vec::new(),
        spans: Vec::new(),
        ids: Vec::new(),
    }));
}

/// Where the caller writes the next text, of `len` bytes.
#[unsafe(no_mangle)]
pub extern "C" fn text(len: usize) -> *mut u8 {
    with(|tokenizer| {
        tokenizer.text.resize(len, 0);
        tokenizer.text.as_mut_ptr()
    })
}

/// Splits the text into words. Returns `false` if it is not UTF-8.
#[unsafe(no_mangle)]
pub extern "C" fn split() -> bool {
    with(|Tokenizer { splitter, text, spans, .. }| {
        spans.clear();
        let Ok(text) = str::from_utf8(text) else { return false };
        splitter.for_each_split_span(text, None, &mut |span| {
            if let SpanRef::Word(span) = span {
                spans.push(span);
            }
            true
        });
        true
    })
}

/// The model stage, through the cache. Returns the number of ids.
#[unsafe(no_mangle)]
pub extern "C" fn encode() -> usize {
    with(|Tokenizer { model, cache, text, spans, ids, .. }| {
        // No word has more ids than bytes, so one call is enough.
        ids.resize(ids.len().max(text.len()), 0);
        let mut scratch = Vec::new();
        let written =
            cache.encode(&mut Batch::new(text, spans.iter().cloned()), ids, |word, out| {
                scratch.clear();
                model.append(word, &mut scratch);
                out.extend_from_slice(&scratch);
                Ok::<_, Infallible>(())
            });
        written.expect("`split` made the spans")
    })
}

/// The same without the cache, to compare with.
#[unsafe(no_mangle)]
pub extern "C" fn encode_uncached() -> usize {
    with(|Tokenizer { model, text, spans, ids, .. }| {
        ids.clear();
        spans.iter().for_each(|span| model.append(&text[span.clone()], ids));
        ids.len()
    })
}

/// Where the last call left its ids.
#[unsafe(no_mangle)]
pub extern "C" fn ids() -> *const u32 {
    with(|tokenizer| tokenizer.ids.as_ptr())
}
