//! Choosing the earliest place for the cache that the configuration proves safe.

use tokenizers::normalizers::ReplacePattern;
use tokenizers::piece_normalizers::{PrependScheme, WhitespaceMatch};
use tokenizers::pipeline::{Model, Normalizer, PieceNormalizer, PreTokenizer, normalize_all};
use tokenizers::pre_tokenizers::SplitPattern;
use tokenizers::{SplitDelimiterBehavior, Tokenizer};

use super::chunks::Chunker;
use super::{Strategy, bpe, private};
use crate::OwnedCuts;

pub(super) enum Plan {
    Chunks(Chunker),
    /// Always safe for a model that does not sample, as all earlier steps still run.
    Words(Option<OwnedCuts>),
}

impl Plan {
    /// `None` if the tokenizer must run uncached.
    pub(super) fn of(tokenizer: &Tokenizer) -> Option<Self> {
        if !tokenizer.get_piece_normalizer().is_none_or(private::knows) {
            return None;
        }
        // None of these three can sample: the pinned version refuses BPE dropout at load, and has
        // no way to set Unigram's `alpha`. WordLevel is one lookup already.
        match tokenizer.get_model() {
            Model::BPE(model) => {
                Some(Self::Words(bpe::cuts(model, tokenizer.get_vocab_size(false))))
            }
            Model::WordPiece(_) | Model::Unigram(_) => {
                Some(chunker(tokenizer).map_or(Self::Words(None), Self::Chunks))
            }
            _ => None,
        }
    }

    pub(super) fn strategy(&self) -> Strategy {
        match self {
            Self::Chunks(_) => Strategy::Chunks,
            Self::Words(Some(_)) => Strategy::CutWords,
            Self::Words(None) => Strategy::Words,
        }
    }
}

/// How raw text may be cut, if every step gives the same for two chunks as for both together.
fn chunker(tokenizer: &Tokenizer) -> Option<Chunker> {
    // Later stages of a sequence only split the words of the first.
    let first_split = match tokenizer.get_pre_tokenizer() {
        PreTokenizer::Sequence(sequence) => sequence.pre_tokenizers().first()?,
        single => single,
    };
    let mut chunker = Chunker::default();
    match (tokenizer.get_piece_normalizer(), first_split) {
        (
            None,
            PreTokenizer::Bert(_) | PreTokenizer::Whitespace(_) | PreTokenizer::WhitespaceSplit(_),
        ) => {
            chunker.any_white_space = true;
        }
        (Some(PieceNormalizer::Metaspace(metaspace)), PreTokenizer::Split(split))
            if split.pattern == SplitPattern::String(metaspace.delimiter().into())
                && split.behavior == SplitDelimiterBehavior::MergedWithNext
                && !split.invert =>
        {
            chunker.any_white_space = metaspace.whitespace_match() == WhitespaceMatch::AnyUnicode;
            chunker.first_differs = metaspace.prepend() == PrependScheme::First;
            // Such a chunk would lose its space and get no mark in its place.
            if chunker.any_white_space && metaspace.prepend() != PrependScheme::Always {
                return None;
            }
        }
        _ => return None,
    }

    let normalizers = tokenizer.get_normalizers();
    let mut late_tokens = false;
    for (_, token) in tokenizer.get_added_vocabulary().get_added_tokens_decoder() {
        // The others are taken out before the text is cut. These are matched inside each chunk, so
        // they must not reach over a space, nor depend on `encode_special_tokens`.
        if token.normalized {
            let matched = normalize_all(normalizers, &token.content).ok()?;
            if token.lstrip
                || token.rstrip
                || token.special
                || matched.is_empty()
                || matched.contains(char::is_whitespace)
            {
                return None;
            }
            late_tokens = true;
        }
    }
    if !normalizers.iter().all(|normalizer| stops_at_spaces(normalizer, chunker.any_white_space)) {
        return None;
    }
    if !grapheme_map_can_be_checked(normalizers) {
        return None;
    }
    chunker.graphemes =
        normalizers.iter().any(|normalizer| matches!(normalizer, Normalizer::Precompiled(_)));
    if let ([Normalizer::Bert(bert)], PreTokenizer::Bert(_), false) =
        (normalizers, first_split, late_tokens)
    {
        chunker.punctuation = true;
        chunker.ideographs = bert.handle_chinese_chars;
    }
    Some(chunker)
}

/// Whether what this does on one side of a space never depends on the other side.
fn stops_at_spaces(normalizer: &Normalizer, spaces_are_dropped: bool) -> bool {
    use Normalizer::*;
    match normalizer {
        Bert(_) | Lowercase(_) | StripAccents(_) | NFC(_) | NFD(_) | NFKC(_) | NFKD(_) | Nmt(_) => {
            true
        }
        // It works on graphemes; `Chunker::holds_for` catches the few that reach over a space.
        Precompiled(_) => true,
        Replace(replace) => match replace.pattern() {
            ReplacePattern::String(literal) => !literal.contains(char::is_whitespace),
            ReplacePattern::Regex(regex) => {
                spaces_are_dropped && regex.pattern == " {2,}" && replace.content == " "
            }
            _ => false,
        },
        _ => false,
    }
}

/// Whether `Chunker::holds_for` sees every case in which a grapheme map reaches over a space.
///
/// It sees a chunk only before and after all the normalizers. So no step before the map may add a
/// character that joins the next one, and no step after it may put a space back at the start.
fn grapheme_map_can_be_checked(normalizers: &[Normalizer]) -> bool {
    use Normalizer::*;
    let Some(map) = normalizers.iter().position(|step| matches!(step, Precompiled(_))) else {
        return true;
    };
    let may_add_joiner =
        |step: &Normalizer| matches!(step, Replace(replace) if !replace.content.is_ascii());
    let keeps_start = |step: &Normalizer| match step {
        Lowercase(_) => true,
        // The only pattern that `stops_at_spaces` accepts shortens runs of spaces.
        Replace(replace) => matches!(replace.pattern(), ReplacePattern::Regex(_)),
        _ => false,
    };
    !normalizers[..map].iter().any(may_add_joiner) && normalizers[map + 1..].iter().all(keeps_start)
}
