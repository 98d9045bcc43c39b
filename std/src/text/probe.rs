//! Trying a tokenizer on texts that expose a wrong set-up, before any of the user's goes through it.

use std::fmt::Debug;

use super::asking::{Asking, GiveUp};
use super::engine::Work;
use super::error::TextCacheError;
use super::plan::Plan;
use crate::{Id, Image, ImageError, WordCache};

/// Each has places where some tokenizers join two characters into a token and others never do.
const TEXTS: &[&str] = &[
    "Hello, world! It's a test, isn't it? I'LL say 'so' (again).",
    "one.\ntwo.\n\nthree:\n\n\nfour;\r\nfive \nsix  \n seven\n  eight\n\n  nine\n ",
    "iPhone camelCase JavaScript YouTube McDonald getElementById XMLHttpRequest",
    "self.name foo_bar(x) a.com /usr/bin -flag #include @param $var <div> [key] \"text\"",
    "if (a) {\n\treturn b;\n}\n/* c */\n// d\n        e  =  f;\n\t\tg\t\th",
    "1 22 333 4444 55555 1234567890 in 2024,  1.5e10   3rd 0x1F h2o utf8\n10\n 100%",
    " leading, double  spaces,   and trailing ones  ",
    "wait... what?! a--b a->b a::b ''s ``x`` ==== ----\n",
    "今天天气很好，我们去公园散步。iPhone手机、2024年「東京」のカタカナとひらがな",
    "Привет, мир. Это тест: «да» مرحبا بالعالم، नमस्ते दुनिया। 안녕하세요. สวัสดีครับ",
    "cafe\u{301} café ﬁn Ａ \u{212B} İ ß a\u{A0}b \u{3000}c \u{200B} d ▁e ▁ 🙂 \u{1}\u{7F}",
    "a<|endoftext|>b <|im_start|> c\n<|im_end|>\n d <|eot_id|> <|start|>",
    "a<s>b </s> <unk> <pad> <mask> [CLS] [SEP]c [INST] <think>d</think> <tool_call> <｜User｜>",
    // Tokens that people often add after loading, which the file then lacks.
    "[PAD] [MASK] [UNK] [BOS] [EOS] <PAD> <bos> <eos> <sep> <cls> <image> <|pad|> <|user|> <|assistant|>",
];

/// Texts that are repeated to find truncation, each with the fewest ids that make it fit for that, and
/// the length that it tries. They are chosen to take the least time for each id.
///
/// BPE has an id for nearly every byte of the first two. Other models have few for them.
const DENSE: [(&str, usize, usize); 3] = [
    (
        " \x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01",
        17,
        1 << 17,
    ),
    (" a b c \u{10FFFD}\u{10FFFD}\u{10FFFD}\u{10FFFD}\u{10FFFD}\u{10FFFD}\u{10FFFD}", 17, 1 << 17),
    (" qzqjqvqx", 5, 1 << 14),
];

/// Any model has at least four ids for this.
const SHORT: (&str, usize, usize) = (" a b c d", 0, 1 << 14);

/// A truncation in a `tokenizer.json` from this length up takes too long to try. It is left until the user
/// brings a text that has more ids.
pub(super) const MAX_TRIED: usize = 1 << 20;

/// The words of an image that are tried. They come in the order of their hashes, and so at random.
const IMAGE_WORDS: usize = 256;

type Tokenizer<'a, I, E> = dyn Fn(&str, &mut Vec<I>) -> Result<(), E> + 'a;

pub(super) struct Probe<'a, I, E> {
    pub(super) tokenizer: &'a Tokenizer<'a, I, E>,
}

impl<I: Id, E: Debug> Probe<'_, I, E> {
    pub(super) fn ids(&self, text: &str) -> Result<Vec<I>, TextCacheError> {
        let mut ids = Vec::new();
        let result = (self.tokenizer)(text, &mut ids);
        result.map(|()| ids).map_err(|error| TextCacheError::Tokenizer(format!("{error:?}")))
    }

    /// Checks that the tokenizer gives the ids of its text and no others.
    pub(super) fn adds_nothing(&self) -> Result<(), TextCacheError> {
        // A tokenizer may refuse an empty text.
        let (empty, one) = (self.ids("").unwrap_or_default(), self.ids("a")?);
        let is_as_long =
            |text| self.ids(text).is_ok_and(|ids| ids.len() == one.len() && ids != one);
        if one.len() > 2 && is_as_long("a b") && is_as_long("a b c") {
            return Err(TextCacheError::Pads { length: one.len() });
        }
        match empty.len() {
            0 => Ok(()),
            count => Err(TextCacheError::AddsTokens { count }),
        }
    }

    /// Checks that a long text keeps all its ids. `suspected` is a limit that the file has.
    pub(super) fn keeps_everything(&self, suspected: Option<usize>) -> Result<(), TextCacheError> {
        let fits = |&(text, fewest, _): &_| self.ids(text).is_ok_and(|ids| ids.len() >= fewest);
        let (dense, _, tried) = DENSE.into_iter().find(fits).unwrap_or(SHORT);
        let count = |repeats: usize| self.ids(&dense.repeat(repeats)).map(|ids| ids.len());
        // It may have no way to encode that text, or refuse one so long. Neither loses ids.
        let (Ok(one), Ok(two)) = (count(1), count(2)) else { return Ok(()) };
        let each = two.saturating_sub(one);
        let repeats = tried.max(suspected.unwrap_or(0)) / each.max(1) + 2;
        match count(repeats) {
            Ok(length)
                if length < one + (repeats - 1) * each.max(1)
                    && count(repeats + 1).ok() == Some(length) =>
            {
                // One that gives a single unknown token for it all may still be right.
                let plain = self.ids(&"a b ".repeat(length + 1)).map_or(0, |ids| ids.len());
                if plain == length && length > 1 {
                    Err(TextCacheError::Truncates { length })
                } else {
                    Ok(())
                }
            }
            _ => Ok(()),
        }
    }

    /// Checks some of an image's words, or all of them if its fingerprint is not of a file or a vocabulary.
    /// Two tokenizers that differ only in rare words could then share it.
    pub(super) fn agrees_with_image(
        &self,
        plan: &Plan<I>,
        is_identified: bool,
    ) -> Result<(), TextCacheError> {
        let (mut asking, tried) =
            (Asking::new(), if is_identified { IMAGE_WORDS } else { usize::MAX });
        for (word, frozen) in plan.image.iter().flat_map(Image::iter).take(tried) {
            let ids = str::from_utf8(word)
                .ok()
                .and_then(|word| asking.ids_of(plan.anchor, word, self.tokenizer).ok());
            if !ids.is_some_and(|ids| ids.iter().map(|&id| id.into()).eq(frozen)) {
                return Err(TextCacheError::Image(ImageError::OtherTokenizer));
            }
        }
        Ok(())
    }

    /// Checks that the plan gives what the tokenizer does, on our own texts and on `more`.
    pub(super) fn agrees_with(
        &self,
        plan: &Plan<I>,
        more: Vec<String>,
    ) -> Result<(), TextCacheError> {
        let around = |token: &str| format!("a{token}b {token} c.\n{token}\n{token}{token}");
        let tokens = plan.recipe.added.iter().map(|token| around(&token.content));
        let sample = plan.recipe.vocabulary.iter().map(|vocabulary| vocabulary.sample.clone());
        let mut cache = WordCache::new(64 << 10).expect("a valid budget");
        let mut work = Work::default();
        for text in TEXTS.iter().map(|&text| text.into()).chain(tokens).chain(sample).chain(more) {
            let ask =
                |text: &str, ids: &mut Vec<I>| (self.tokenizer)(text, ids).map_err(|_| GiveUp);
            // If the plan gives up on a text, the tokenizer gets all of it, and so cannot disagree.
            if let Ok(ids) = plan.rehearse(&mut cache, &mut work, &text, ask)
                && self.ids(&text).ok() != Some(ids)
            {
                return Err(TextCacheError::Disagrees { text: text.chars().take(100).collect() });
            }
        }
        Ok(())
    }
}
