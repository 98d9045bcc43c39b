//! Asking the user's tokenizer for the ids that a text has in the middle of a longer one.

/// Why a text must go to the tokenizer as a whole after all: it holds an added token that we are
/// unsure of, or the tokenizer failed on a chunk. Then the error for the whole text is the one to give.
pub(super) struct GiveUp;

/// The text that the tokenizer is asked for, if it is not a part of the user's, and its answer.
pub(super) struct Asking<I> {
    text: String,
    ids: Vec<I>,
}

impl<I> Asking<I> {
    pub(super) fn new() -> Self {
        Self { text: String::new(), ids: Vec::new() }
    }

    /// The size of its buffers.
    #[inline]
    pub(super) fn bytes(&self) -> usize {
        self.text.capacity() + self.ids.capacity() * size_of::<I>()
    }

    /// The ids of `text`. An [anchor](super::plan::Prefix::anchor) is put before it, and its ids dropped.
    pub(super) fn ids_of<E>(
        &mut self,
        anchor: Option<(char, usize)>,
        text: &str,
        ask: impl FnOnce(&str, &mut Vec<I>) -> Result<(), E>,
    ) -> Result<&[I], E> {
        self.ids.clear();
        let Some((anchor, count)) = anchor else {
            return ask(text, &mut self.ids).map(|()| &*self.ids);
        };
        self.text.clear();
        self.text.push(anchor);
        self.text.push_str(text);
        ask(&self.text, &mut self.ids)?;
        Ok(self.ids.get(count..).unwrap_or_default())
    }
}
