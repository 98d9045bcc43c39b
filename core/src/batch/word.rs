//! The path for any word that the fixed-width passes leave: mostly a miss or a long word.

use crate::hash::Hash;
use crate::no_panic::Invariant;
use crate::profile::SMALL;
use crate::split::Filter;
use crate::table::Table;
use crate::{Id, IdSink};

impl<I: Id> Table<'_, I> {
    #[inline]
    pub(super) fn encode_word<E>(
        &mut self,
        hash: Hash,
        word: &[u8],
        cuts: Option<Filter<'_>>,
        sink: &mut IdSink<'_, I>,
        model: &mut impl FnMut(&[u8], &mut IdSink<'_, I>) -> Result<(), E>,
    ) -> Result<(), E> {
        match self.hit(hash, word) {
            Some(ids) => sink.extend_from_slice(self.spill.get(ids).sure()),
            None => self.encode_missing(hash, word, cuts, sink, model)?,
        }
        Ok(())
    }

    /// Gets the ids from the word's pieces, or from the model if it has only one, and stores them.
    fn encode_missing<E>(
        &mut self,
        hash: Hash,
        word: &[u8],
        cuts: Option<Filter<'_>>,
        sink: &mut IdSink<'_, I>,
        model: &mut impl FnMut(&[u8], &mut IdSink<'_, I>) -> Result<(), E>,
    ) -> Result<(), E> {
        let first_id = sink.end;
        // A short ASCII word rarely has a cut, and is quick to merge anyway.
        let cuts = cuts.filter(|_| word.len() > 16 || !word.is_ascii());
        let mut rest = word;
        let mut ends = [0; if SMALL { 1 } else { 16 }];
        while let Some(cuts) = cuts
            && let ends @ [first, ..] = cuts.piece_ends(rest, &mut ends)
            && *first < word.len()
        {
            let mut start = 0;
            for &end in ends {
                let piece = rest.get(start..end).sure();
                self.encode_word(self.state.hash(piece), piece, None, sink, model)?;
                start = end;
            }
            rest = rest.get(start..).sure();
        }
        if rest.len() == word.len() {
            self.state.stats.misses += 1;
            model(word, sink)?;
        }
        if let Some(ids) = sink.since(first_id) {
            self.insert(hash, word, ids);
        }
        Ok(())
    }
}
