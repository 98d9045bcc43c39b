//! Both the plain tokenizer and the adapter can go under the prompt cache.

use std::hash::{Hash, Hasher};

use tokenizers::{EncodeOptions, Encoding, Error, Override, PaddingStrategy, Result, Tokenizer};

use super::{HfTokenizer, private};
use crate::Encode;

fn plain(tokenizer: &Tokenizer, inputs: &[&str], options: &EncodeOptions) -> Result<Vec<Encoding>> {
    // Cloning drops their spare capacity, which `heap_size` could not see.
    Ok(tokenizer.encode(inputs, options).wait()?.to_vec())
}

fn adapted(
    tokenizer: &HfTokenizer,
    inputs: &[&str],
    options: &EncodeOptions,
) -> Result<Vec<Encoding>> {
    tokenizer
        .encode_borrowed(&inputs.iter().map(|&input| (input, None)).collect::<Vec<_>>(), options)
}

fn hash_override(choice: &Override<impl Hash>, mut hasher: &mut dyn Hasher) {
    if let Override::With(params) = choice {
        params.hash(&mut hasher);
    }
}

macro_rules! encode_with {
    ($tokenizer:ty, $batch:ident) => {
        impl Encode for $tokenizer {
            type Encoding = Encoding;
            type Options = EncodeOptions;
            type Error = Error;

            fn encode(&self, input: &str, options: &EncodeOptions) -> Result<Encoding> {
                Ok($batch(self, &[input], options)?.swap_remove(0))
            }

            fn encode_batch(
                &self,
                inputs: &[&str],
                options: &EncodeOptions,
            ) -> Result<Vec<Encoding>> {
                $batch(self, inputs, options)
            }

            fn heap_size(&self, encoding: &Encoding) -> usize {
                let extras = [encoding.type_ids(), encoding.attention_mask()];
                size_of_val(encoding.ids())
                    + extras.into_iter().flatten().map(<[u8]>::len).sum::<usize>()
            }

            fn batch_is_independent(&self, options: &EncodeOptions) -> bool {
                private::resolve(&options.padding, self.get_padding())
                    .is_none_or(|padding| matches!(padding.strategy, PaddingStrategy::Fixed(_)))
            }

            fn options_heap_size(&self, options: &EncodeOptions) -> usize {
                private::resolve(&options.padding, None)
                    .map_or(0, |padding| padding.pad_token.len())
            }

            fn hash_options(&self, options: &EncodeOptions, hasher: &mut dyn Hasher) {
                hash_override(&options.padding, hasher);
                hash_override(&options.truncation, hasher);
            }
        }
    };
}

encode_with!(Tokenizer, plain);
encode_with!(HfTokenizer, adapted);
