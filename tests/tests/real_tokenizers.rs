//! The adapter on public tokenizers, which this downloads: `cargo test -p wordcache-tests --features hub`.
//!
//! It also takes every `.json` in `WORDCACHE_TOKENIZERS` and every `.txt` in `WORDCACHE_CORPUS`.

use std::path::{Path, PathBuf};
use std::{env, fs};

use arbitrary::Unstructured;
use tokenizers::EncodeOptions;
use wordcache::{DEFAULT_BUDGET, Strategy};
use wordcache_tests::hf::text::Awkward;
use wordcache_tests::hf::{assert_same_encodings, assert_same_ids, options, wrap};

const PUBLIC: [(&str, Strategy); 7] = [
    ("openai-community/gpt2", Strategy::CutWords),
    ("HuggingFaceTB/SmolLM2-135M-Instruct", Strategy::CutWords),
    ("google-bert/bert-base-uncased", Strategy::Chunks),
    ("google-bert/bert-base-multilingual-cased", Strategy::Chunks),
    ("google-t5/t5-small", Strategy::Chunks),
    ("google/flan-t5-small", Strategy::Words),
    ("FacebookAI/xlm-roberta-base", Strategy::Chunks),
];

fn files(variable: &str, extension: &str) -> Vec<PathBuf> {
    let Some(folder) = env::var_os(variable) else { return Vec::new() };
    let entries =
        fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(folder)).unwrap();
    entries
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension() == Some(extension.as_ref()))
        .collect()
}

/// Awkward strings, then every character next to each kind of neighbour, then the corpus.
fn texts() -> Vec<String> {
    let mut source = Awkward::new(5);
    let mut texts: Vec<String> = (0..20_000).map(|n| source.text(n % 12)).collect();
    let characters: Vec<char> = ('\0'..'\u{14000}').collect();
    texts.extend(
        characters
            .chunks(4)
            .map(|four| four.iter().map(|c| format!("a{c} {c}a{c},{c}中{c}\n{c}")).collect()),
    );
    for path in files("WORDCACHE_CORPUS", "txt") {
        let text = fs::read_to_string(path).unwrap();
        let lines: Vec<&str> = text.split_inclusive('\n').collect();
        texts.extend(lines.chunks(40).map(<[&str]>::concat));
    }
    texts
}

#[test]
fn real_tokenizers_agree_cold_warm_and_with_a_tiny_budget() {
    let public = PUBLIC.map(|(name, strategy)| {
        (wordcache_examples::tokenizer_file(name).unwrap(), Some(strategy))
    });
    let local = files("WORDCACHE_TOKENIZERS", "json").into_iter().map(|file| (file, None));
    let texts = texts();
    let choices: Vec<u8> =
        (0..4000u32).map(|n| (n.wrapping_mul(n).wrapping_mul(2_654_435_761) >> 24) as u8).collect();
    for (file, strategy) in public.into_iter().chain(local) {
        let tokenizer = tokenizers::from_file(&file).unwrap();
        let (roomy, tiny) = (wrap(&tokenizer, DEFAULT_BUDGET), wrap(&tokenizer, 2048));
        println!("{}: {:?}", file.display(), roomy.strategy());
        assert!(strategy.is_none_or(|strategy| strategy == roomy.strategy()));
        let plain = EncodeOptions::default().without_truncation();
        for ours in [&roomy, &roomy, &tiny] {
            texts.iter().for_each(|text| assert_same_ids(ours, text, &plain));
        }
        let mut input = Unstructured::new(&choices);
        for batch in texts.chunks(6).take(400) {
            assert_same_encodings(&roomy, batch, &options(&mut input).unwrap());
        }
        assert!(roomy.stats().words.hits > 0 && tiny.stats().words.evictions > 0);
    }
}
