//! A [`TextCache`] can go under the prompt cache.

use super::TextCache;
use crate::{Encode, Id};

/// The options of a [`TextCache`] under a [`CachedTokenizer`](crate::CachedTokenizer).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Framing {
    /// The ids of [`TextCache::encode_into`].
    #[default]
    Bare,
    /// The ids of [`TextCache::encode_framed_into`].
    Framed,
}

impl<E, I: Id> Encode for TextCache<E, I> {
    type Encoding = Box<[I]>;
    type Options = Framing;
    type Error = E;

    fn encode(&self, input: &str, framing: &Framing) -> Result<Box<[I]>, E> {
        let mut ids = Vec::with_capacity(input.len() / 4 + crate::cache::SLACK);
        match framing {
            Framing::Bare => self.encode_into(input, &mut ids)?,
            Framing::Framed => self.encode_framed_into(input, &mut ids)?,
        }
        Ok(ids.into())
    }

    fn heap_size(&self, ids: &Box<[I]>) -> usize {
        size_of_val(&**ids)
    }

    fn batch_is_independent(&self, _: &Framing) -> bool {
        true
    }
}
