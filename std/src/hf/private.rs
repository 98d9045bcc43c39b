//! The steps that `tokenizers` keeps private: piece normalizers, templates and padding.
//! The differential tests hold each to its results.

use std::iter::repeat_n;

use tokenizers::piece_normalizers::{PrependScheme, WhitespaceMatch};
use tokenizers::pipeline::{PieceNormalizer, PreTokenize, PreTokenizerScratch, Span, Template};
use tokenizers::pre_tokenizers::WhitespaceSplit;
use tokenizers::{
    EncodeOptions, Encoding, Override, PaddingDirection, PaddingStrategy, Result, Token, Tokenizer,
};

use super::truncation::{Ids, Truncation};
use crate::text::limit::Undo;

/// Marks where the words of a non-empty piece start. `opens` says that it starts its sequence.
pub(super) fn normalize_piece(
    normalizer: &PieceNormalizer,
    piece: &str,
    opens: bool,
    (scratch, words): (&mut PreTokenizerScratch, &mut Vec<Span>),
    out: &mut String,
) -> Result<()> {
    out.clear();
    let PieceNormalizer::Metaspace(metaspace) = normalizer else {
        out.extend([" ", piece.strip_prefix(' ').unwrap_or(piece)]);
        return Ok(());
    };
    let mark = metaspace.delimiter();
    let mut marked = metaspace.prepend() == PrependScheme::Always
        || metaspace.prepend() == PrependScheme::First && opens;
    if metaspace.whitespace_match() == WhitespaceMatch::AnyUnicode {
        words.clear();
        WhitespaceSplit.pre_tokenize(piece, scratch, words)?;
        for word in words.iter().map(|word| &piece[word.range()]) {
            out.extend((marked && !word.starts_with(mark)).then_some(mark));
            out.push_str(word);
            marked = true;
        }
    } else {
        out.extend((marked && !piece.starts_with([' ', mark])).then_some(mark));
        let mut start = 0;
        for space in memchr::memchr_iter(b' ', piece.as_bytes()) {
            out.push_str(&piece[start..space]);
            out.push(mark);
            start = space + 1;
        }
        out.push_str(&piece[start..]);
    }
    Ok(())
}

pub(super) fn resolve<'a, T>(choice: &'a Override<T>, configured: Option<&'a T>) -> Option<&'a T> {
    match choice {
        Override::InheritConfig => configured,
        Override::Off => None,
        Override::With(params) => Some(params),
    }
}

/// The template's tokens before, between and after the sequences, with their type ids.
fn specials<'a>(template: &'a Template, options: &EncodeOptions) -> [&'a [(Token, u8)]; 3] {
    if options.add_special_tokens {
        [&template.prefix, &template.infix, &template.suffix]
    } else {
        [&[]; 3]
    }
}

/// The number of tokens that the template adds to one text.
pub(super) fn added_to_one(tokenizer: &Tokenizer, options: &EncodeOptions) -> usize {
    let [prefix, _, suffix] = specials(tokenizer.get_post_processor().single(), options);
    prefix.len() + suffix.len()
}

/// Appends the ids of one text, truncated and in their template.
#[inline]
pub(super) fn post_process_into(
    tokenizer: &Tokenizer,
    options: &EncodeOptions,
    (sequence, text): (&impl Ids, &str),
    out: &mut Vec<u32>,
) -> Result<()> {
    let template = tokenizer.get_post_processor().single();
    let ([prefix, _, suffix], mut out) = (specials(template, options), Undo::new(out));
    out.ids.extend(prefix.iter().map(|(token, _)| token.id()));
    Truncation::of(tokenizer, options, template).one(sequence, text, out.ids)?;
    out.ids.extend(suffix.iter().map(|(token, _)| token.id()));
    out.commit();
    Ok(())
}

/// Encodes one or two texts, truncated and in their template.
pub(super) fn post_process(
    tokenizer: &Tokenizer,
    options: &EncodeOptions,
    sequence: &impl Ids,
    (a, b): (&str, Option<&str>),
) -> Result<Encoding> {
    let processor = tokenizer.get_post_processor();
    let template = if b.is_some() { processor.pair() } else { processor.single() };
    let [a, b] = Truncation::of(tokenizer, options, template).one_or_two(sequence, a, b)?;
    let [prefix, infix, suffix] = specials(template, options);
    let b_type = template.b_type_id.unwrap_or(0);
    let parts = [(prefix, &a[..], template.a_type_id), (infix, &b, b_type), (suffix, &[], 0)];

    let mut all_specials = template.prefix.iter().chain(&template.infix).chain(&template.suffix);
    let typed =
        template.a_type_id != 0 || b_type != 0 || all_specials.any(|special| special.1 != 0);
    let len = parts.iter().map(|(specials, ids, _)| specials.len() + ids.len()).sum();
    let (mut tokens, mut types) = (Vec::with_capacity(len), typed.then(|| Vec::with_capacity(len)));
    for (specials, ids, type_id) in parts {
        tokens.extend(specials.iter().map(|special| special.0));
        tokens.extend(ids.iter().copied().map(Token::from));
        if let Some(types) = &mut types {
            types.extend(
                specials.iter().map(|special| special.1).chain(repeat_n(type_id, ids.len())),
            );
        }
    }
    Ok(Encoding::new(tokens, types, None))
}

/// Pads a batch. An encoding that is long enough stays without a mask.
pub(super) fn pad(tokenizer: &Tokenizer, options: &EncodeOptions, encodings: &mut [Encoding]) {
    let Some(params) = resolve(&options.padding, tokenizer.get_padding()) else { return };
    let target = match params.strategy {
        PaddingStrategy::Fixed(length) => length,
        _ => encodings.iter().map(Encoding::len).max().unwrap_or(0),
    };
    let target = target.next_multiple_of(params.pad_to_multiple_of.unwrap_or(1).max(1));
    for encoding in encodings.iter_mut().filter(|encoding| encoding.len() < target) {
        let len = encoding.len();
        let start = if params.direction == PaddingDirection::Left { target - len } else { 0 };
        let (mut tokens, mut types, mut mask) = (
            vec![Token::from(params.pad_id); target],
            vec![params.pad_type_id; target],
            vec![0; target],
        );
        for (offset, &id) in encoding.ids().iter().enumerate() {
            tokens[start + offset] = id.into();
            types[start + offset] = encoding.type_ids().map_or(0, |types| types[offset]);
            mask[start + offset] = 1;
        }
        *encoding = Encoding::new(tokens, Some(types), Some(mask));
    }
}
