//! The model stage alone: words already split, the same model behind every cache.

use std::collections::HashMap;
use std::convert::Infallible;
use std::ops::Range;

use tokenizers::models::bpe::{BPE, BpeConfig, BpeScratch};
use tokenizers::pipeline::{Model, PreTokenize, Span, Tokenize};
use tokenizers::{EncodeOptions, Token, Tokenizer};
use wordcache::{Id, IdSink, Lookup, OwnedCuts, WordCache};

use crate::data::{DOCUMENT, documents};
use crate::race::Pass;

/// A BPE model with its own word cache off.
pub struct BareModel<'a> {
    model: &'a BPE,
    scratch: BpeScratch,
    tokens: Vec<Token>,
    ids: Vec<u32>,
    /// The bytes of all words given to it.
    pub bytes: usize,
}

impl<'a> BareModel<'a> {
    /// The model of a BPE tokenizer.
    pub fn of(tokenizer: &'a Tokenizer) -> Self {
        let Model::BPE(model) = tokenizer.get_model() else { panic!("not a BPE tokenizer") };
        let mut config = BpeConfig::default();
        config.cache_capacity = 0;
        let scratch = BPE::from_config(config).expect("an empty model").init_scratch();
        Self { model, scratch, tokens: Vec::new(), ids: Vec::new(), bytes: 0 }
    }

    /// The ids of a word.
    #[inline(never)]
    pub fn ids(&mut self, word: &[u8]) -> &[u32] {
        let word = str::from_utf8(word).expect("words are whole characters");
        self.bytes += word.len();
        self.tokens.clear();
        self.model.tokenize(word, &mut self.scratch, &mut self.tokens).expect("BPE cannot fail");
        self.ids.clear();
        self.ids.extend(self.tokens.iter().map(|token| token.id()));
        &self.ids
    }
}

/// A document and the spans of its words.
pub struct Document<'a> {
    /// The text.
    pub text: &'a str,
    spans: Vec<Span>,
}

impl<'a> Document<'a> {
    /// The words' spans.
    #[inline]
    pub fn spans(&self) -> impl Iterator<Item = Range<usize>> {
        self.spans.iter().map(|span| span.range())
    }

    /// Appends the ids, through the batch path.
    pub fn encode<I: Id + TryFrom<u32>>(
        &self,
        cache: &mut WordCache<I>,
        cuts: Option<&OwnedCuts>,
        model: &mut BareModel<'_>,
        out: &mut Vec<I>,
    ) {
        let model = |word: &[u8], ids: &mut IdSink<'_, I>| {
            ids.extend(
                model.ids(word).iter().map(|&id| I::try_from(id).ok().expect("the id fits")),
            );
            Ok::<_, Infallible>(())
        };
        let result = match cuts {
            Some(cuts) => cache.encode_with_cuts(self.text, self.spans(), cuts, out, model),
            None => cache.encode(self.text, self.spans(), out, model),
        };
        result.expect("valid spans");
    }

    /// The words.
    #[inline]
    pub fn words(&self) -> impl Iterator<Item = &'a [u8]> {
        self.spans().map(|span| &self.text.as_bytes()[span])
    }
}

/// A text as documents of words. Its methods are the contenders.
pub struct Words<'a> {
    /// The tokenizer that split the words.
    pub tokenizer: &'a Tokenizer,
    /// The documents.
    pub documents: Vec<Document<'a>>,
}

impl<'a> Words<'a> {
    /// Splits a text with the tokenizer's pre-tokenizer.
    pub fn split(tokenizer: &'a Tokenizer, text: &'a str) -> Self {
        let mut scratch = Default::default();
        let split = |text| {
            let mut spans = Vec::new();
            tokenizer
                .get_pre_tokenizer()
                .pre_tokenize(text, &mut scratch, &mut spans)
                .expect("a GPT split");
            spans.shrink_to_fit();
            Document { text, spans }
        };
        Self { tokenizer, documents: documents(text, DOCUMENT).into_iter().map(split).collect() }
    }

    /// The number of words.
    pub fn count(&self) -> usize {
        self.documents.iter().map(|document| document.spans.len()).sum()
    }

    fn pass<T: Copy + Into<u32> + 'a>(
        &'a self,
        mut encode: impl FnMut(&'a Document<'a>, &mut Vec<T>) + 'a,
    ) -> Pass<'a> {
        let mut out = Vec::new();
        Box::new(move |sink| {
            for document in &self.documents {
                out.clear();
                encode(document, &mut out);
                sink.take(&out);
            }
        })
    }

    /// Our batch path.
    pub fn batch(&'a self, budget: usize, cuts: Option<&'a OwnedCuts>) -> Pass<'a> {
        let mut cache = WordCache::<u32>::new(budget).expect("a valid budget");
        let mut model = BareModel::of(self.tokenizer);
        self.pass(move |document, out| document.encode(&mut cache, cuts, &mut model, out))
    }

    /// Our calls for one word.
    pub fn per_word(&'a self) -> Pass<'a> {
        let (mut cache, mut model) = (WordCache::default(), BareModel::of(self.tokenizer));
        self.pass(move |document, out| {
            for word in document.words() {
                match cache.lookup(word) {
                    Lookup::Hit(ids) => out.extend_from_slice(ids),
                    Lookup::Miss(place) => {
                        let ids = model.ids(word);
                        out.extend_from_slice(ids);
                        place.insert(ids);
                    }
                }
            }
        })
    }

    /// An unbounded `HashMap` with ahash.
    pub fn hash_map(&'a self) -> Pass<'a> {
        let mut map = HashMap::<Box<[u8]>, Box<[u32]>, ahash::RandomState>::default();
        let mut model = BareModel::of(self.tokenizer);
        self.pass(move |document, out| {
            for word in document.words() {
                match map.get(word) {
                    Some(ids) => out.extend_from_slice(ids),
                    None => out.extend_from_slice(
                        map.entry(word.into()).or_insert(model.ids(word).into()),
                    ),
                }
            }
        })
    }

    /// The model with no cache.
    pub fn bare(&'a self) -> Pass<'a> {
        let mut model = BareModel::of(self.tokenizer);
        self.pass(move |document, out| {
            document.words().for_each(|word| out.extend_from_slice(model.ids(word)))
        })
    }

    /// All of `tokenizers`. Less [`Self::pre_tokenize`], it is their model stage.
    pub fn encode_into(&'a self) -> Pass<'a> {
        let options = EncodeOptions::no_specials();
        self.pass(move |document, out| {
            self.tokenizer.encode_into(document.text, &options, out).expect("BPE cannot fail")
        })
    }

    /// Their pre-tokenizer alone. It gives no ids.
    pub fn pre_tokenize(&'a self) -> Pass<'a> {
        let (mut scratch, mut spans) = Default::default();
        self.pass::<u32>(move |document, _| {
            Vec::clear(&mut spans);
            self.tokenizer
                .get_pre_tokenizer()
                .pre_tokenize(document.text, &mut scratch, &mut spans)
                .expect("a GPT split");
        })
    }

    /// The limit: a loop that reads both ends of each word, and writes one id for it.
    pub fn floor(&'a self) -> Pass<'a> {
        let id = |word: &[u8]| u32::from(word[0]) + u32::from(word[word.len() - 1]);
        self.pass(move |document, out| out.extend(document.words().map(id)))
    }
}
