//! Describing a tokenizer of `tokenizers` 1.0.1 as a [`Config`].

use ahash::AHashSet;
use tokenizers::models::bpe::BPE;
use tokenizers::normalizers::ReplacePattern;
use tokenizers::piece_normalizers::{PrependScheme, WhitespaceMatch};
use tokenizers::pipeline::{self, PieceNormalizer, PreTokenizer, Tokenize};
use tokenizers::pre_tokenizers::SplitPattern;
use tokenizers::{SplitDelimiterBehavior, Tokenizer};
use wordcache_core::rules::pattern_in_file;

use super::scratch;
use crate::config::bpe::{Bpe, spell};
use crate::config::{Added, Config, Marker, Model, Normalizer, Prepend, Split};

/// `None` if the tokenizer must run uncached: it has a step that we cannot stand in for, or it is
/// WordLevel, which is one lookup already. `is_frozen` says that an image has its merges.
pub(super) fn of(tokenizer: &Tokenizer, is_frozen: bool) -> Option<Config<'static>> {
    // None of these can sample: the pinned version refuses BPE dropout at load, and has no way to set
    // Unigram's `alpha`.
    let model = match tokenizer.get_model() {
        pipeline::Model::BPE(model) if is_frozen => Model::Bpe(frozen(model, tokenizer)),
        pipeline::Model::BPE(model) => bpe(model, tokenizer).map_or(Model::ByWord, Model::Bpe),
        pipeline::Model::WordPiece(_) | pipeline::Model::Unigram(_) => Model::ByWord,
        _ => return None,
    };
    let added =
        tokenizer.get_added_vocabulary().get_added_tokens_decoder().map(|(_, token)| Added {
            content: token.content,
            single_word: token.single_word,
            lstrip: token.lstrip,
            rstrip: token.rstrip,
            normalized: token.normalized,
        });
    Some(Config {
        added: added.collect(),
        normalizers: tokenizer.get_normalizers().iter().map(normalizer).collect(),
        marker: tokenizer.get_piece_normalizer().map_or(Some(Marker::None), marker)?,
        splits: splits(tokenizer.get_pre_tokenizer()),
        model,
    })
}

fn normalizer(normalizer: &pipeline::Normalizer) -> Normalizer {
    use pipeline::Normalizer::*;
    match normalizer {
        NFC(_) => Normalizer::Nfc,
        Lowercase(_) | StripAccents(_) | NFD(_) | NFKC(_) | NFKD(_) | Nmt(_) => {
            Normalizer::ByCharacter
        }
        Bert(bert) => Normalizer::Bert { isolates_chinese: bert.handle_chinese_chars },
        Precompiled(map) => map.charsmap().map_or(Normalizer::Unknown, Normalizer::map),
        Replace(replace) => match (replace.pattern(), replace.content.clone()) {
            (ReplacePattern::String(from), to) => Normalizer::Replace { from: from.clone(), to },
            (ReplacePattern::Regex(regex), to) => Normalizer::replace_regex(&regex.pattern, to),
            _ => Normalizer::Unknown,
        },
        Strip(strip) => Normalizer::strip(strip.strip_left, strip.strip_right),
        Prepend(prepend) => Normalizer::Prepend(prepend.prepend.clone()),
        _ => Normalizer::Unknown,
    }
}

/// `None` if `private::normalize_piece` cannot stand in for it.
fn marker(normalizer: &PieceNormalizer) -> Option<Marker> {
    let metaspace = match normalizer {
        PieceNormalizer::PrefixSpace(_) => return Some(Marker::PrefixSpace),
        PieceNormalizer::Metaspace(metaspace) => metaspace,
        _ => return None,
    };
    let prepend = match metaspace.prepend() {
        PrependScheme::Always => Prepend::Always,
        PrependScheme::First => Prepend::First,
        PrependScheme::Never => Prepend::Never,
        _ => return None,
    };
    let drops_white_space = match metaspace.whitespace_match() {
        WhitespaceMatch::AnyUnicode => true,
        WhitespaceMatch::OnlySpace => false,
        _ => return None,
    };
    Some(Marker::Metaspace { mark: metaspace.delimiter(), prepend, drops_white_space })
}

fn splits(pre_tokenizer: &PreTokenizer) -> Vec<Split> {
    use SplitDelimiterBehavior::{Isolated, MergedWithNext, Removed};
    vec![match pre_tokenizer {
        PreTokenizer::None => return Vec::new(),
        PreTokenizer::Sequence(sequence) => {
            return sequence.pre_tokenizers().iter().flat_map(splits).collect();
        }
        PreTokenizer::Split(split) if !split.invert => match &split.pattern {
            SplitPattern::Regex(regex) if split.behavior == Isolated => {
                Split::Matches(regex.pattern.clone())
            }
            SplitPattern::String(literal) => Split::At {
                literal: literal.clone(),
                starts_word: split.behavior == MergedWithNext,
            },
            _ => Split::Other,
        },
        // This keeps only the matches, and a known pattern leaves no text between them.
        PreTokenizer::Split(split) if split.behavior == Removed => match &split.pattern {
            SplitPattern::Regex(regex) if pattern_in_file(&regex.pattern).is_some() => {
                Split::Matches(regex.pattern.clone())
            }
            _ => Split::Other,
        },
        PreTokenizer::Digits(digits) if digits.individual_digits => Split::LoneDigits,
        PreTokenizer::Whitespace(_) | PreTokenizer::WhitespaceSplit(_) => Split::WhiteSpace,
        PreTokenizer::Bert(_) => Split::Bert,
        // In this version a pre-tokenizer sees only its text, and can only split it.
        _ => Split::Other,
    }]
}

/// No more of the model than is needed beside an image, as reading all of it is slow.
fn frozen(model: &BPE, tokenizer: &Tokenizer) -> Bpe<'static> {
    let byte_level = model.is_byte_level();
    let vocab = (!byte_level).then(|| tokenizer.get_vocab(false)).into_iter().flatten();
    Bpe {
        vocab: vocab.map(|(token, id)| (token.into(), id)).collect(),
        merges: Vec::new(),
        byte_level,
        byte_fallback: false,
        ignore_merges: false,
        has_affixes: false,
        is_frozen: true,
    }
}

/// Whether the model is never given the bytes of a token that it has twice. ModernBERT has runs of spaces
/// both as themselves and spelled as bytes, but they are also added tokens, and so are taken out first.
fn never_sees_twins(tokenizer: &Tokenizer) -> bool {
    let added = tokenizer.get_added_vocabulary().get_added_tokens_decoder().map(|(_, token)| token);
    let taken_out = added.filter(|token| {
        let is_matched_last = token.normalized || tokenizer.get_normalizers().is_empty();
        is_matched_last && !token.special && !token.single_word && token.content.trim().is_empty()
    });
    let taken_out: AHashSet<String> =
        taken_out.map(|token| token.content.bytes().map(spell).collect()).collect();
    let mut seen = AHashSet::new();
    let vocabulary = tokenizer.get_vocab(false).map(|(token, _)| token);
    vocabulary.filter(|token| !taken_out.contains(token)).all(|token| seen.insert(token))
}

/// `None` if it matters that the model has two spellings of the same bytes, as `to_config` gives only one.
fn bpe(model: &BPE, tokenizer: &Tokenizer) -> Option<Bpe<'static>> {
    let mut config = model.to_config().ok()?;
    let has_twins = config.vocab.len() != tokenizer.get_vocab_size(false);
    if has_twins && !(config.byte_level && never_sees_twins(tokenizer)) {
        return None;
    }
    if config.byte_level {
        // `to_config` also hides that the file has a byte as itself, say a line feed. That is a token
        // alone, but not inside a word.
        let unknown = config.unk_token.as_ref().map(|token| config.vocab[token]);
        let mut scratch = scratch::for_bpe();
        for byte in (0..=b' ').chain([0x7F]) {
            let (run, mut ids) = (char::from(byte).to_string().repeat(301), Vec::new());
            model.tokenize(&run, &mut scratch, &mut ids).ok()?;
            if ids.first().is_none_or(|id| Some(id.id()) == unknown) {
                config.vocab.remove(&spell(byte).to_string());
            }
        }
    }
    Some(Bpe {
        vocab: config.vocab.into_iter().map(|(token, id)| (token.into(), id)).collect(),
        merges: config
            .merges
            .into_iter()
            .map(|(left, right)| (left.into(), right.into()))
            .collect(),
        byte_level: config.byte_level,
        byte_fallback: config.byte_fallback,
        ignore_merges: config.ignore_merges,
        has_affixes: config.continuing_subword_prefix.is_some()
            || config.end_of_word_suffix.is_some(),
        is_frozen: false,
    })
}
