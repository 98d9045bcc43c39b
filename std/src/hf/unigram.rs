//! Taking punctuation off the end of a word before the slow Unigram model sees it.
//!
//! If no token has a word's last two bytes side by side, and the last is a token by itself, every
//! segmentation ends with that token. The best path up to it is then the rest's own, by the same
//! floating-point sums. Cutting elsewhere would restart those sums, and could break a tie otherwise.

use tokenizers::models::unigram::Unigram;

pub(super) struct Endings {
    /// The id of each ASCII punctuation mark that is a token.
    ids: [Option<u32>; 128],
    /// Bit `b` of `joined[a]` is set if some token has byte `a` and then byte `b`.
    joined: [u128; 256],
}

impl Endings {
    pub(super) fn of(model: &Unigram) -> Self {
        let mut joined = [0; 256];
        for &[a, b] in model.vocab().iter().flat_map(|(token, _)| token.as_bytes().array_windows())
        {
            joined[usize::from(a)] |= 1u128.unbounded_shl(b.into());
        }
        let id = |mark: u8| {
            let id = mark
                .is_ascii_punctuation()
                .then(|| model.token_to_id(&char::from(mark).to_string()))?;
            id.filter(|&id| Some(id) != model.unk_id())
        };
        Self { ids: std::array::from_fn(|mark| id(mark as u8)), joined }
    }

    fn id(&self, mark: u8) -> Option<u32> {
        *self.ids.get(usize::from(mark))?
    }

    /// The part of `word` for the model, and the ids of the marks after it.
    pub(super) fn split<'a>(&'a self, word: &'a str) -> (&'a str, impl Iterator<Item = u32>) {
        let apart =
            |&&[a, b]: &&[u8; 2]| self.id(b).is_some() && self.joined[usize::from(a)] >> b & 1 == 0;
        let marks = word.as_bytes().array_windows().rev().take_while(apart).count();
        let (stem, marks) = word.split_at(word.len() - marks);
        (stem, marks.bytes().filter_map(|mark| self.id(mark)))
    }
}
