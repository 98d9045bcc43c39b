//! Rules for BPE that takes a whole text as one word, with a mark in place of each space.
//!
//! No pattern splits the text, so a cut is sound wherever no token spans it. The argument is at
//! [`Cuts`](crate::Cuts). Here the vocabulary is asked about pairs of bytes, which rules can test.

use wordcache_core::Rules;
use wordcache_core::rules::{Bytes, Rule, Words};

use super::bpe::Bpe;
use super::{Config, Marker, Normalizer, Prepend, Split};
use crate::UncachedReason;
use crate::text::plan::{Prefix, Recipe};

pub(super) fn recipe(config: &Config<'_>, bpe: &Bpe<'_>) -> Result<Recipe, UncachedReason> {
    // Gemma splits at spaces, of which none are left by then.
    let never_splits = |split: &Split| matches!(split, Split::At { literal, .. } if literal == " ");
    if !config.splits.iter().all(never_splits) {
        return Err(UncachedReason::PreTokenizer);
    }
    let (mark, prefix) = marking(config).ok_or(UncachedReason::Normalizer)?;
    let is_used = |anchor: char| {
        let added = config.added.iter().map(|token| &*token.content);
        bpe.vocab.iter().map(|token| &*token.0).chain(added).any(|token| token.contains(anchor))
    };
    let anchor =
        || ('\u{10FFF0}'..='\u{10FFFD}').find(|&anchor| anchor != mark && !is_used(anchor));
    let prefix = match prefix {
        Some(prefix) => {
            Some(Prefix { anchor: Some(anchor().ok_or(UncachedReason::Model)?), ..prefix })
        }
        None => None,
    };
    if bpe.is_frozen {
        // The image has the rules too. These would never cut.
        return Ok(Recipe { prefix, ..Recipe::of(Rules::compile(&[], Words::Unknown, false)) });
    }
    // If a token can come whole without merging, a chunk would get it where the text would not.
    let analysis = bpe.analyse(Some(mark)).filter(|analysis| !analysis.gives_whole_tokens);
    let analysis = analysis.filter(|_| mark == '▁').ok_or(UncachedReason::Model)?;
    let rules = Rules::compile(&rule_list(analysis.followers, mark), Words::One { mark }, true);
    Ok(Recipe { vocabulary: Some(analysis.vocabulary), prefix, ..Recipe::of(rules) })
}

/// The mark, and when one goes before a text. `None` if the steps do anything else.
fn marking(config: &Config<'_>) -> Option<(char, Option<Prefix>)> {
    let prefix = |unless, after_tokens| Prefix { unless, after_tokens, anchor: None };
    match (&config.normalizers[..], config.marker) {
        ([], Marker::Metaspace { mark, prepend, drops_white_space: false }) => {
            let prefix = prefix(vec![' ', mark], prepend == Prepend::Always);
            Some((mark, Some(prefix).filter(|_| prepend != Prepend::Never)))
        }
        ([Normalizer::Replace { from, to }], Marker::None) if from == " " => {
            Some((to.parse().ok()?, None))
        }
        ([Normalizer::Prepend(first), Normalizer::Replace { from, to }], Marker::None)
            if from == " " && first == to =>
        {
            Some((to.parse().ok()?, Some(prefix(Vec::new(), true))))
        }
        _ => None,
    }
}

/// `followers[a]` has each byte that comes after `a` in some token, with a space for the mark.
fn rule_list(mut followers: Vec<Bytes>, mark: char) -> Vec<Rule> {
    // A text may hold the mark itself, which then joins whatever a space would.
    let mark = mark.to_string().into_bytes();
    let (first, last) = (Bytes::of(&mark[..1]), usize::from(mark[mark.len() - 1]));
    followers.iter_mut().filter(|set| set.contains(b' ')).for_each(|set| *set = set.or(first));
    followers[last] = followers[last].or(followers[usize::from(b' ')]);

    let (space, line) = (Bytes::of(b" "), Bytes::of(b"\n"));
    let (letters, digits, marks) = (Bytes::LETTERS, Bytes::DIGITS, Bytes::PUNCTUATION);
    let beyond_ascii = Bytes::CONTINUATIONS;
    let wishes = [
        (Bytes::ALL, space),
        (Bytes::ALL, line),
        (line, Bytes::ALL),
        (Bytes::GRAPHIC.or(space).or(beyond_ascii), digits),
        (digits, Bytes::GRAPHIC),
        (letters.or(beyond_ascii), marks),
        (marks, letters),
    ];
    let rule = |(left, right): (Bytes, Bytes)| {
        let joined = |&byte: &u8| right.without(followers[usize::from(byte)]) != right;
        let joined: Vec<u8> = (0..=u8::MAX).filter(joined).collect();
        Rule::between(left.without(Bytes::of(&joined)), right)
    };
    wishes.map(rule).into()
}
