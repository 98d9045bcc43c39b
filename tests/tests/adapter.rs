//! The adapter on small tokenizers built here. Random ones are in `scenarios`.

use serde_json::{Value, json};
use wordcache::tokenizers::{self, DecodeOptions, EncodeOptions, Tokenizer};
use wordcache::{DEFAULT_BUDGET, HfTokenizer, MIN_BUDGET, PoolConfig, Strategy};
use wordcache_core::rules::Pattern;
use wordcache_tests::hf::models::bpe_of;
use wordcache_tests::hf::random::*;
use wordcache_tests::hf::text::Awkward;
use wordcache_tests::hf::{assert_same_encodings, assert_same_ids, wrap};

const WORDS: [&str; 8] = [" the", "▁the", " cache", "ab", "中文", "缓存", " словарь", "\n\n"];

fn load(file: &Value) -> Tokenizer {
    tokenizers::from_str(&file.to_string()).unwrap()
}

/// The shapes of o200k, cl100k and Mistral.
fn bpe_shapes() -> [Value; 3] {
    let (mut bytes, mut chars) = (bpe_of(&WORDS, true), bpe_of(&WORDS, false));
    bytes["ignore_merges"] = true.into();
    (chars["unk_token"], chars["fuse_unk"]) = ("<unk>".into(), true.into());
    [
        file(vec![], byte_level(Pattern::O200k), bytes.clone()),
        file(vec![], byte_level(Pattern::Llama3), bytes),
        file(llama_normalizers(), Value::Null, chars),
    ]
}

fn word_piece(normalizer: Value) -> Value {
    let model = json!({"type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##", "max_input_chars_per_word": 100, "vocab": {"[UNK]": 0, "a": 1, "##a": 2}});
    file(vec![normalizer], json!({"type": "Whitespace"}), model)
}

fn misses(tokenizer: &HfTokenizer, text: &str) -> u64 {
    let before = tokenizer.stats().words.misses;
    assert_same_ids(tokenizer, text, &EncodeOptions::default());
    tokenizer.stats().words.misses - before
}

#[test]
fn bpe_shapes_agree_cold_warm_and_with_a_tiny_or_no_budget() {
    let mut source = Awkward::new(1);
    let texts: Vec<String> = (0..1500).map(|n| source.text(n % 40)).collect();
    for tokenizer in bpe_shapes().iter().map(load) {
        for budget in [DEFAULT_BUDGET, 512, 0] {
            let ours = wrap(&tokenizer, budget);
            assert_eq!(
                ours.strategy(),
                if budget > 0 { Strategy::Chunks } else { Strategy::Uncached }
            );
            texts
                .iter()
                .chain(&texts)
                .for_each(|text| assert_same_ids(&ours, text, &EncodeOptions::default()));
            assert_same_encodings(&ours, &texts, &EncodeOptions::default());
        }
    }
}

#[test]
fn the_strategy_follows_the_configuration() {
    let strategy = |file: &Value| HfTokenizer::new(load(file)).strategy();
    let mut lowercase = word_piece(json!({"type": "Lowercase"}));
    assert_eq!(strategy(&lowercase), Strategy::Chunks);
    assert_eq!(strategy(&word_piece(json!({"type": "Prepend", "prepend": "a"}))), Strategy::Words);
    lowercase["added_tokens"] = json!([{"id": 3, "content": "a a", "single_word": false, "lstrip": false, "rstrip": false, "normalized": true, "special": false}]);
    assert_eq!(strategy(&lowercase), Strategy::Words);
    lowercase["model"] = json!({"type": "WordLevel", "unk_token": "a", "vocab": {"a": 0}});
    assert_eq!(strategy(&lowercase), Strategy::Uncached);
    let [mut stripping, _, mut mistral] = bpe_shapes();
    stripping["normalizer"] = json!({"type": "Strip", "strip_left": true, "strip_right": true});
    assert_eq!(strategy(&stripping), Strategy::CutWords);
    mistral["model"]["byte_fallback"] = false.into();
    assert_eq!(strategy(&mistral), Strategy::Words);
}

/// The adapter caches every BPE and Unigram model, so it needs to know if either can ever sample.
#[test]
fn a_sampling_model_cannot_reach_the_cache() {
    let [mut dropout, ..] = bpe_shapes();
    dropout["model"]["dropout"] = 0.5.into();
    assert!(tokenizers::from_str(&dropout.to_string()).is_err());

    let model = json!({"type": "Unigram", "unk_id": 0, "alpha": 0.5, "nbest_size": 4, "vocab": [["<unk>", 0.0], ["a", -1.0], ["aa", -2.0]]});
    let unigram = load(&file(vec![], Value::Null, model));
    let ids = || unigram.encode("a".repeat(99), &EncodeOptions::default()).wait().unwrap();
    let first = ids();
    assert!((0..20).all(|_| ids() == first));
}

#[test]
fn unseen_text_of_seen_pieces_never_reaches_the_model() {
    for tokenizer in bpe_shapes().iter().map(load).map(HfTokenizer::new) {
        assert!(misses(&tokenizer, "缓存中文字") > 0);
        assert_eq!(misses(&tokenizer.clone(), &"字中文缓存字".repeat(5000)), 0);
        tokenizer.clear();
        assert!(misses(&tokenizer, "缓存中文字") > 0);
    }
    let chunked = HfTokenizer::new(load(&word_piece(json!({"type": "Lowercase"}))));
    assert_eq!([misses(&chunked, "A aA a"), misses(&chunked, "A a aA")], [3, 0]);
}

#[test]
fn it_is_shareable_and_decodes_through_the_wrapped_tokenizer() {
    fn shareable<T: Send + Sync + Clone + 'static>(value: T) -> T {
        value
    }
    let tokenizer = shareable(HfTokenizer::from(load(&bpe_shapes()[0])));
    let encodings = tokenizer.encode(" the 中文", &EncodeOptions::default()).unwrap();
    assert_eq!(
        tokenizer.decode(encodings[0].ids(), &DecodeOptions::default()).unwrap(),
        " the 中文"
    );
}

#[test]
fn tokens_written_as_themselves_in_a_byte_level_vocabulary_keep_their_ids() {
    for (literal, removed) in [("中", None), ("\n", Some("Ċ"))] {
        let mut model = bpe_of(&["中"], true);
        model["vocab"][literal] = 999.into();
        removed.map(|spelled| model["vocab"].as_object_mut().unwrap().remove(spelled));
        let whole = json!({"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true, "use_regex": false});
        // Which of two spellings wins differs from load to load.
        for _ in 0..10 {
            let tokenizer = HfTokenizer::new(load(&file(vec![], whole.clone(), model.clone())));
            assert_same_ids(&tokenizer, "文中\n文", &EncodeOptions::default());
        }
    }
}

#[test]
fn calls_that_find_every_cache_busy_are_counted_with_their_words() {
    let config = PoolConfig { cache_budget: MIN_BUDGET, total_budget: MIN_BUDGET };
    let ([mut bpe, ..], strip) =
        (bpe_shapes(), json!({"type": "Strip", "strip_left": false, "strip_right": true}));
    bpe["normalizer"] = strip.clone();
    for file in [bpe, word_piece(strip)] {
        let tokenizer = HfTokenizer::with_config(load(&file), config).unwrap();
        let (text, mut calls) = (" a".repeat(5000), 0);
        // Four threads share one cache, until some have found it busy.
        while tokenizer.stats().uncached_calls == 0 {
            std::thread::scope(|scope| {
                for _ in 0..4 {
                    scope.spawn(|| assert_same_ids(&tokenizer, &text, &EncodeOptions::default()));
                }
            });
            calls += 4;
            assert!(calls < 100_000, "the threads never overlapped");
        }
        let stats = tokenizer.stats();
        assert_eq!(stats.words.hits + stats.words.misses, calls * 5000);
        assert_eq!(stats.words.misses, 1 + stats.uncached_calls);
    }
}

#[test]
fn a_text_that_keeps_a_special_token_as_text_is_counted_as_uncached() {
    let [mut file, ..] = bpe_shapes();
    file["added_tokens"] = json!([{"id": 999, "content": "<s>", "single_word": false, "lstrip": false, "rstrip": false, "normalized": false, "special": true}]);
    let (tokenizer, options) = (HfTokenizer::new(load(&file)), EncodeOptions::default());
    for (text, plain, uncached) in [("a <s> a", false, 0), ("a a", true, 0), ("a <s> a", true, 1)] {
        assert_same_ids(&tokenizer, text, &options.clone().with_encode_special_tokens(plain));
        assert_eq!(tokenizer.stats().uncached_calls, uncached);
    }
    assert!(tokenizer.stats().words.bypassed > 0);
}

#[test]
fn calls_are_counted_when_caching_is_off() {
    let (tokenizer, options) = (wrap(&load(&bpe_shapes()[0]), 0), EncodeOptions::default());
    tokenizer.encode_into("a", &options, &mut Vec::new()).unwrap();
    tokenizer.encode(vec!["a", "b"], &options).unwrap();
    tokenizer.encode(("a", "b"), &options).unwrap();
    assert_eq!((tokenizer.stats().uncached_calls, tokenizer.stats().words.hit_rate()), (5, 0.0));
}

#[test]
fn a_split_that_needs_the_regex_engine_works() {
    let mut bloom = byte_level(Pattern::Llama3);
    bloom["pretokenizers"][0]["pattern"]["Regex"] = r" ?[^(\s|[.,!?…。，、।۔،])]+".into();
    let tokenizer = HfTokenizer::new(load(&file(vec![], bloom, bpe_of(&WORDS, true))));
    assert_eq!(misses(&tokenizer, " the the"), 1);
}
