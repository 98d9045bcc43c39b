//! What the prompt cache needs from a tokenizer.

use std::hash::Hasher;
use std::sync::Arc;

/// A deterministic tokenizer: the same input and options always give the same result.
///
/// To wrap an `Arc<dyn YourTrait>`, implement this for `dyn YourTrait`.
pub trait Encode {
    /// The whole result, with whatever it carries: ids, strings, offsets, masks.
    type Encoding;
    /// Everything besides the input that changes the result, or `()`. The cache compares options
    /// while it holds a lock, so their `Eq` must not call the cache.
    type Options: Clone + Eq;
    /// Why an input could not be encoded.
    type Error;

    /// Encodes one input.
    ///
    /// # Errors
    /// Whatever the tokenizer reports. An error is never cached.
    fn encode(&self, input: &str, options: &Self::Options) -> Result<Self::Encoding, Self::Error>;

    /// The bytes that a result holds on the heap, spare capacity included. The cache's limit on
    /// bytes is only as exact as this.
    fn heap_size(&self, encoding: &Self::Encoding) -> usize;

    /// Whether each result of a batch is what [`encode`](Self::encode) gives for that input alone.
    /// Padding to the longest input makes it `false`, and the batch then bypasses the cache.
    fn batch_is_independent(&self, options: &Self::Options) -> bool;

    /// Encodes several inputs, to one result each, in order. The default calls `encode` on each.
    ///
    /// # Errors
    /// As `encode`.
    fn encode_batch(
        &self,
        inputs: &[&str],
        options: &Self::Options,
    ) -> Result<Vec<Self::Encoding>, Self::Error> {
        inputs.iter().map(|input| self.encode(input, options)).collect()
    }

    /// The bytes that a clone of the options holds on the heap. The default is 0.
    fn options_heap_size(&self, _options: &Self::Options) -> usize {
        0
    }

    /// Adds the options to an input's hash. This only affects speed, as options are always compared
    /// in full. The default adds nothing, so a lookup compares with every entry for the same input.
    /// Override it if one input may come with many different options.
    fn hash_options(&self, _options: &Self::Options, _hasher: &mut dyn Hasher) {}
}

/// Implements `Encode` for pointers to a tokenizer, by passing every call on.
macro_rules! through_pointer {
    ($($pointer:ty),*) => {$(
        impl<T: Encode + ?Sized> Encode for $pointer {
            type Encoding = T::Encoding;
            type Options = T::Options;
            type Error = T::Error;

            fn encode(&self, input: &str, options: &T::Options) -> Result<T::Encoding, T::Error> {
                T::encode(self, input, options)
            }

            fn heap_size(&self, encoding: &T::Encoding) -> usize {
                T::heap_size(self, encoding)
            }

            fn batch_is_independent(&self, options: &T::Options) -> bool {
                T::batch_is_independent(self, options)
            }

            fn encode_batch(&self, inputs: &[&str], options: &T::Options) -> Result<Vec<T::Encoding>, T::Error> {
                T::encode_batch(self, inputs, options)
            }

            fn options_heap_size(&self, options: &T::Options) -> usize {
                T::options_heap_size(self, options)
            }

            fn hash_options(&self, options: &T::Options, hasher: &mut dyn Hasher) {
                T::hash_options(self, options, hasher);
            }
        }
    )*};
}

through_pointer!(Arc<T>, Box<T>, &T);
