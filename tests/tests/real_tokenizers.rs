//! Public tokenizers, which this downloads: `cargo test -p wordcache-tests --features hub`.
//!
//! It also takes every `.json` in `WORDCACHE_TOKENIZERS` and every `.txt` in `WORDCACHE_CORPUS`.

use std::convert::Infallible;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};
use std::{env, fs};

use arbitrary::Unstructured;
use tokenizers::EncodeOptions;
use wordcache::{
    DEFAULT_BUDGET, HfTokenizer, Rules, Strategy, TextCache, TextCacheBuilder, TextCacheError,
};
use wordcache_examples::{files_in, tokenizer_file};
use wordcache_tests::hf::text::Awkward;
use wordcache_tests::hf::text_cache::{Reference, around};
use wordcache_tests::hf::{
    assert_same_encodings, assert_same_ids, assert_same_in_parts, limits, options, parts, wrap,
};
use wordcache_tests::{load_0x, toy};

const PUBLIC: [&str; 11] = [
    "openai-community/gpt2",
    "FacebookAI/roberta-base",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "answerdotai/ModernBERT-base",
    "EleutherAI/pythia-70m",
    "sentence-transformers/all-mpnet-base-v2",
    "google-bert/bert-base-uncased",
    "google-bert/bert-base-multilingual-cased",
    "google-t5/t5-small",
    "google/flan-t5-small",
    "FacebookAI/xlm-roberta-base",
];

fn files(variable: &str, extension: &str) -> Vec<PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    env::var_os(variable)
        .map_or_else(Vec::new, |folder| files_in(&root.join(folder), extension).unwrap())
}

/// Each file, and whether it must be cached.
fn tokenizer_files() -> impl Iterator<Item = (PathBuf, bool)> {
    let public = PUBLIC.map(|name| (tokenizer_file(name).unwrap(), true));
    public
        .into_iter()
        .chain(files("WORDCACHE_TOKENIZERS", "json").into_iter().map(|file| (file, false)))
}

/// Awkward strings, every short string, every character next to each kind of neighbour, and the corpus.
static TEXTS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let mut source = Awkward::new(5);
    let mut texts: Vec<String> = (0..10_000).map(|n| source.text(n % 12)).collect();
    texts.extend(toy::short_strings_at_each_offset());
    // Of the Chinese and Korean characters, which are all alike to us, one in eight.
    let alike = |c: &char| matches!(c, '\u{3500}'..'\u{4D00}' | '\u{4F00}'..'\u{9F00}' | '\u{AD00}'..'\u{D700}');
    let characters: Vec<char> =
        ('\0'..'\u{14000}').filter(|c| !alike(c) || u32::from(*c) % 8 == 0).collect();
    let around = |c: &char| format!("a{c} {c}a{c},{c}中{c}\n{c}");
    texts.extend(characters.chunks(4).map(|four| four.iter().map(around).collect()));
    for path in files("WORDCACHE_CORPUS", "txt") {
        let text = fs::read_to_string(path).unwrap();
        let lines: Vec<&str> = text.split_inclusive('\n').collect();
        texts.extend(lines.chunks(40).map(<[&str]>::concat));
    }
    texts
});

/// Checks a cold and then a warm cache of the default size, and every eighth text with a tiny one.
fn assert_agrees(
    builder: impl Fn() -> TextCacheBuilder,
    reference: &Reference,
) -> TextCache<String> {
    let [roomy, tiny] = [DEFAULT_BUDGET, 2048].map(|budget| {
        around(builder().limits(limits(budget)).segment_budget(budget), reference).unwrap()
    });
    for (index, text) in TEXTS.iter().enumerate() {
        let expected = reference(text, true).unwrap();
        for cached in [&roomy, &roomy, &tiny].into_iter().take(if index % 8 == 0 { 3 } else { 2 }) {
            let mut ids = Vec::new();
            cached.encode_framed_into(text, &mut ids).unwrap();
            assert!(ids == expected, "{text:?}");
        }
    }
    let mut source = Awkward::new(6);
    for text in TEXTS.chunks(300).step_by(8).map(<[String]>::concat) {
        parts::assert_same_in_parts(&roomy, &text, &reference(&text, false).unwrap(), &mut source);
    }
    parts::assert_same_as_a_chat_grows(&roomy, reference, &mut source, 20);
    assert!(roomy.uncached_reason().is_some() || roomy.segment_stats().hits > 0);
    roomy
}

fn from_files(version: &str, load: impl Fn(&[u8]) -> Reference) {
    for (file, public) in tokenizer_files() {
        let json = fs::read(&file).unwrap();
        let cached =
            assert_agrees(|| TextCacheBuilder::from_tokenizer_json(&json).unwrap(), &load(&json));
        let (reason, rate) = (cached.uncached_reason(), cached.stats().words.hit_rate());
        println!("{version} {}: {reason:?}, {rate:.3} hit", file.display());
        assert!(!public || reason.is_none() && rate > 0.1);
    }
}

#[test]
fn the_text_cache_agrees_with_tokenizers_0_22() {
    from_files("0.22", |json| load_0x!(tokenizers_22, json).unwrap());
}

#[test]
fn the_text_cache_agrees_with_tokenizers_0_23() {
    from_files("0.23", |json| load_0x!(tokenizers_23, json).unwrap());
}

#[test]
fn the_text_cache_agrees_with_tiktoken_and_refuses_the_wrong_rules() {
    let loaded = [tiktoken_rs::r50k_base(), tiktoken_rs::cl100k_base(), tiktoken_rs::o200k_base()];
    let rules =
        [(Rules::GPT2, Rules::O200K), (Rules::CL100K, Rules::GPT2), (Rules::O200K, Rules::GPT2)];
    for (bpe, (right, wrong)) in loaded.into_iter().zip(rules) {
        let bpe = bpe.unwrap();
        let special: Vec<u32> = bpe
            .special_tokens()
            .iter()
            .flat_map(|name| bpe.encode_with_special_tokens(name))
            .collect();
        let tokens = (0..1 << 20).filter_map(|id| Some((bpe.decode_bytes(&[id]).ok()?, id)));
        let vocabulary: Vec<_> = tokens.filter(|(_, id)| !special.contains(id)).collect();
        let reference: Reference =
            Arc::new(move |text, _| Ok(bpe.encode_with_special_tokens(text)));
        assert_agrees(|| TextCacheBuilder::new(right.clone()), &reference);
        assert_agrees(
            || TextCacheBuilder::new(right.clone()).vocabulary(vocabulary.clone()),
            &reference,
        );
        let refused = TextCache::new(wrong, move |text: &str, ids: &mut Vec<u32>| {
            *ids = reference(text, false).unwrap();
            Ok::<_, Infallible>(())
        });
        assert!(matches!(refused, Err(TextCacheError::Disagrees { .. })), "{right:?}");
    }
}

#[test]
fn a_file_that_pads_and_truncates_is_refused_until_both_are_off() {
    let json = fs::read(tokenizer_file("sentence-transformers/all-MiniLM-L6-v2").unwrap()).unwrap();
    macro_rules! under {
        ($version:ident) => {
            let wrap = |tokenizer: &$version::Tokenizer| {
                let cached = TextCache::from_tokenizer(
                    tokenizer.clone(),
                    |tokenizer, text, ids: &mut Vec<u32>| {
                        tokenizer.encode_fast(text, false).map(|found| ids.extend(found.get_ids()))
                    },
                );
                cached.map(|cached| cached.uncached_reason().cloned())
            };
            let mut tokenizer = $version::Tokenizer::from_bytes(&json).unwrap();
            assert_eq!(wrap(&tokenizer), Err(TextCacheError::Pads { length: 128 }));
            tokenizer.with_padding(None);
            assert_eq!(wrap(&tokenizer), Err(TextCacheError::Truncates { length: 128 }));
            tokenizer.with_truncation(None).unwrap();
            assert_eq!(wrap(&tokenizer), Ok(None));
        };
    }
    under!(tokenizers_22);
    under!(tokenizers_23);
}

#[test]
fn gpt2_with_a_padding_token_added_after_loading() {
    let mut tokenizer =
        tokenizers_23::Tokenizer::from_file(tokenizer_file(PUBLIC[0]).unwrap()).unwrap();
    tokenizer.add_special_tokens([tokenizers_23::AddedToken::from("[PAD]", true)]).unwrap();
    let cached = TextCache::from_tokenizer(tokenizer, |tokenizer, text, ids: &mut Vec<u32>| {
        tokenizer.encode_fast(text, false).map(|found| ids.extend(found.get_ids()))
    });
    let mut ids = Vec::new();
    cached.unwrap().encode_into("[PAD] hi", &mut ids).unwrap();
    assert_eq!(ids, [50257, 23105]);
}

#[test]
fn the_adapter_agrees_cold_warm_and_with_a_tiny_budget() {
    let choices: Vec<u8> =
        (0..4000u32).map(|n| (n.wrapping_mul(n).wrapping_mul(2_654_435_761) >> 24) as u8).collect();
    for (file, public) in tokenizer_files() {
        let tokenizer = tokenizers::from_file(&file).unwrap();
        let (roomy, tiny) = (wrap(&tokenizer, DEFAULT_BUDGET), wrap(&tokenizer, 2048));
        println!("1.0 {}: {:?}", file.display(), roomy.strategy());
        assert!(!public || roomy.strategy() == Strategy::Chunks);
        let plain = EncodeOptions::default().without_truncation();
        let json = fs::read(&file).unwrap();
        let restarted = roomy.image_builder(&json).ok().map(|mut builder| {
            TEXTS.iter().step_by(2).for_each(|text| _ = builder.add_sample(text));
            HfTokenizer::with_image(&json, builder.build(16 << 20).unwrap(), limits(2048)).unwrap()
        });
        assert_eq!(restarted.is_some(), roomy.strategy() == Strategy::Chunks);
        for ours in [&roomy, &roomy, &tiny].into_iter().chain(&restarted) {
            TEXTS.iter().for_each(|text| assert_same_ids(ours, text, &plain));
        }
        let mut input = Unstructured::new(&choices);
        for batch in TEXTS.chunks(6).take(400) {
            assert_same_encodings(&roomy, batch, &options(&mut input).unwrap());
        }
        for text in TEXTS.chunks(300).step_by(8).map(<[String]>::concat) {
            let options = options(&mut input).unwrap();
            assert_same_ids(&roomy, &text, &options);
            assert_same_in_parts(&roomy, &text, &options, &mut Awkward::new(text.len() as u64));
        }
        assert!(roomy.stats().words.hits > 0 && tiny.stats().words.evictions > 0);
    }
}
