//! `TextCache` on small tokenizers built here. Random ones are in `scenarios`.

use std::convert::Infallible;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier};
use std::thread;

use serde_json::{Value, json};
use wordcache::{
    CachedTokenizer, Framing, MergesError, PoolConfig, Rules, TextCache, TextCacheBuilder,
    TextCacheError, UncachedReason,
};
use wordcache_core::rules::Pattern;
use wordcache_tests::hf::models::bpe_of;
use wordcache_tests::hf::random::{byte_level, file, llama_normalizers};
use wordcache_tests::hf::text_cache::{around, load_both_0x};
use wordcache_tests::{patterns, toy};

/// One id for each word of a pattern, so that any cut inside a word shows.
fn by_word(pattern: Pattern, text: &str) -> Vec<u32> {
    let id = |word: &str| word.bytes().fold(1u32, |id, byte| id.wrapping_mul(31) ^ u32::from(byte));
    patterns::words(pattern, text).into_iter().map(id).collect()
}

/// A cache, and the number of calls that its tokenizer has had since it was made.
fn counted(
    builder: TextCacheBuilder,
    tokenizer: impl Fn(&str) -> Vec<u32> + Send + Sync + 'static,
) -> Result<(TextCache<Infallible>, Arc<AtomicUsize>), TextCacheError> {
    let calls = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&calls);
    let cached = builder.build(move |text: &str, ids: &mut Vec<u32>| {
        counter.fetch_add(1, SeqCst);
        *ids = tokenizer(text);
        Ok(())
    })?;
    calls.store(0, SeqCst);
    Ok((cached, calls))
}

fn o200k() -> TextCacheBuilder {
    TextCacheBuilder::new(Rules::O200K)
}

fn bytes(text: &str) -> Vec<u32> {
    text.bytes().map(u32::from).collect()
}

fn encode<E: std::fmt::Debug>(cached: &TextCache<E>, text: &str) -> Vec<u32> {
    let mut ids = Vec::new();
    cached.encode_into(text, &mut ids).unwrap();
    ids
}

/// Wraps a file as `tokenizers` 0.22 and 0.23 load it, with its padding and truncation. Both must fare
/// alike, and the result is that of 0.23.
fn wrap(file: &Value, special: bool) -> Result<TextCache<tokenizers_23::Error>, TextCacheError> {
    let json = file.to_string();
    macro_rules! under {
        ($version:ident) => {{
            let tokenizer = $version::Tokenizer::from_bytes(&json).unwrap();
            TextCache::from_tokenizer_json(&json, move |text: &str, ids: &mut Vec<u32>| {
                ids.extend(tokenizer.encode_fast(text, special)?.get_ids());
                Ok::<_, $version::Error>(())
            })
        }};
    }
    let (older, newer) = (under!(tokenizers_22), under!(tokenizers_23));
    assert_eq!(format!("{older:?}"), format!("{newer:?}"));
    newer
}

/// Checks that a file is cached, with the ids of `tokenizers` 0.22 and 0.23 for these texts.
fn assert_agrees(file: &Value, texts: &[String]) {
    let json = file.to_string();
    for reference in load_both_0x(&json) {
        let cached =
            around(TextCacheBuilder::from_tokenizer_json(&json).unwrap(), &reference).unwrap();
        assert_eq!(cached.uncached_reason(), None);
        for text in texts {
            assert_eq!(encode(&cached, text), reference(text, false).unwrap(), "{text:?}");
        }
    }
}

fn gpt2_file() -> Value {
    file(vec![], byte_level(Pattern::Gpt2), bpe_of(&[" the", " a", "中文"], true))
}

#[test]
fn only_new_chunks_reach_the_tokenizer_on_any_thread() {
    let (cached, calls) = counted(o200k(), |text| by_word(Pattern::O200k, text)).unwrap();
    let text = "Hello, top secret world, top secret!";
    assert_eq!(encode(&cached, text), by_word(Pattern::O200k, text));
    assert_eq!((calls.load(SeqCst), cached.stats().words.hits), (6, 3));
    assert!(!format!("{cached:?}").contains("secret") && cached.uncached_reason().is_none());
    cached.clear();
    let clone = cached.clone();
    thread::spawn(move || encode(&clone, " top top")).join().unwrap();
    assert_eq!((calls.load(SeqCst), cached.stats().words.hits), (7, 4));
}

#[test]
fn padding_truncation_and_added_tokens_are_named() {
    let with = |key: &str, value: Value| {
        let mut file = gpt2_file();
        file[key] = value;
        file
    };
    let padding = |strategy: Value, multiple: Value| json!({"strategy": strategy, "direction": "Right", "pad_to_multiple_of": multiple, "pad_id": 0, "pad_type_id": 0, "pad_token": "x"});
    for padding in
        [padding(json!({"Fixed": 128}), Value::Null), padding("BatchLongest".into(), 128.into())]
    {
        let error = wrap(&with("padding", padding), false).unwrap_err();
        assert!(
            error == TextCacheError::Pads { length: 128 } && error.to_string().contains("padding")
        );
    }
    for length in [3, 128, 200_000] {
        let truncation = json!({"max_length": length, "strategy": "LongestFirst", "stride": 0});
        assert_eq!(
            wrap(&with("truncation", truncation), false).unwrap_err(),
            TextCacheError::Truncates { length }
        );
    }
    let set_in_code = counted(o200k(), |text| bytes(text).into_iter().take(131_072).collect());
    assert_eq!(set_in_code.unwrap_err(), TextCacheError::Truncates { length: 131_072 });

    let framed =
        with("post_processor", json!({"type": "BertProcessing", "sep": ["b", 2], "cls": ["a", 1]}));
    assert_eq!(wrap(&framed, true).unwrap_err(), TextCacheError::AddsTokens { count: 2 });
    let prompts = CachedTokenizer::new(wrap(&framed, false).unwrap());
    for framing in [Framing::Bare, Framing::Framed, Framing::Bare, Framing::Framed] {
        let expected: &[u32] = if framing == Framing::Framed { &[1, 120, 2] } else { &[120] };
        assert_eq!(**prompts.encode("x", &framing).unwrap(), *expected);
    }
    assert_eq!(prompts.stats().hits, 2);
}

#[test]
fn a_file_is_read_as_saved_or_refused_by_name() {
    let json = serde_json::to_string_pretty(&gpt2_file()).unwrap();
    let saved = format!("\u{FEFF}{}\r\n\r\n", json.replace('\n', "\r\n"));
    assert!(TextCacheBuilder::from_tokenizer_json(&saved).is_ok());
    for other in [
        "",
        "[]",
        "{}",
        r#"{"model": "gpt2"}"#,
        r#"{"a": 0, "b": 1}"#,
        "#version: 0.2",
        &json[..999],
    ] {
        let error = TextCacheBuilder::from_tokenizer_json(other).unwrap_err();
        assert!(error.to_string().starts_with("this is not a tokenizer.json: "), "{error}");
    }
    // A tokenizer from another file, with the same pattern.
    let other = counted(TextCacheBuilder::from_tokenizer_json(&json).unwrap(), bytes);
    assert!(matches!(other, Err(TextCacheError::Disagrees { .. })));
}

#[test]
fn what_cannot_be_proved_runs_uncached_and_says_why() {
    let change = |pointer: &str, value: Value| {
        let mut file = gpt2_file();
        (file["model"]["dropout"], file["normalizer"]) = (Value::Null, json!({"type": "NFC"}));
        *file.pointer_mut(pointer).unwrap() = value;
        wrap(&file, false).unwrap()
    };
    let token = json!([{"id": 999, "content": "é", "single_word": false, "lstrip": false, "rstrip": false, "normalized": true, "special": false}]);
    for (cached, reason) in [
        (change("/model/dropout", 0.5.into()), UncachedReason::Model),
        (change("/normalizer", json!({"type": "NFKC"})), UncachedReason::Normalizer),
        (change("/pre_tokenizer/use_regex", false.into()), UncachedReason::PreTokenizer),
        (change("/added_tokens", token), UncachedReason::AddedToken("é".into())),
    ] {
        assert_eq!(cached.uncached_reason(), Some(&reason));
        assert_eq!(encode(&cached, "x x"), bytes("x x"));
        assert_eq!((cached.stats().uncached_calls, cached.stats().memory), (1, 0));
    }
    let limits = |cache_budget| o200k().limits(PoolConfig { cache_budget, ..Default::default() });
    assert_eq!(
        counted(limits(0), bytes).unwrap().0.uncached_reason(),
        Some(&UncachedReason::Budget)
    );
    assert!(matches!(counted(limits(1), bytes), Err(TextCacheError::Limits(_))));
}

/// The public tokenizers, which take the same strings, have none of these families.
#[test]
fn every_short_string_keeps_its_ids_where_a_prefix_goes_before_the_text() {
    let mut prefix_space = gpt2_file();
    prefix_space["pre_tokenizer"]["add_prefix_space"] = true.into();
    let model =
        || bpe_of(&["▁", "中", "あ", "▁a", "▁▁", "aa", "a.", "1.", "..", "中あ", "▁中"], false);
    let metaspace =
        json!({"type": "Metaspace", "replacement": "▁", "prepend_scheme": "first", "split": false});
    for file in [
        prefix_space,
        file(llama_normalizers(), Value::Null, model()),
        file(Vec::new(), metaspace, model()),
    ] {
        assert_agrees(&file, &toy::short_strings_at_each_offset().collect::<Vec<_>>());
    }
}

#[test]
fn the_space_before_a_text_never_completes_an_added_token() {
    let mut file = gpt2_file();
    file["pre_tokenizer"]["add_prefix_space"] = true.into();
    file["added_tokens"] = json!([{"id": 999, "content": " foo", "single_word": false, "lstrip": false, "rstrip": false, "normalized": false, "special": false}]);
    assert_eq!(encode(&wrap(&file, false).unwrap(), "foo\u{2C00}"), bytes(" foo\u{2C00}"));
}

#[test]
fn special_tokens_are_taken_out_whether_or_not_they_are_named() {
    let tokenizer = |text: &str| {
        let marked = text.replace("<|x_1|>", "\u{E000}").replace("[a b]", "\u{E000}");
        let parts: Vec<_> =
            marked.split('\u{E000}').map(|part| by_word(Pattern::O200k, part)).collect();
        parts.join(&0)
    };
    let (cached, calls) = counted(o200k().special_tokens(["[a b]"]), tokenizer).unwrap();
    let text = "x<|x_1|> y[a b]<|other|><|<|x_1|>|>\n[a b] <|";
    assert_eq!(encode(&cached, text), tokenizer(text));
    let cold = calls.load(SeqCst);
    assert_eq!((encode(&cached, text), calls.load(SeqCst)), (tokenizer(text), cold));
}

#[test]
fn a_vocabulary_spares_the_tokenizer_and_narrow_ids_are_never_truncated() {
    let vocabulary = |first: u32| (0..=255).map(move |byte: u8| ([byte], first + u32::from(byte)));
    let (cached, calls) = counted(o200k().vocabulary(vocabulary(0)), bytes).unwrap();
    let text =
        "New words, словарь, शब्दकोश, الذاكرة, 캐시는, 缓存可以忘记，キャッシュ and x=12345;\n\t\ty";
    assert_eq!((encode(&cached, text), calls.load(SeqCst)), (bytes(text), 0));
    let error =
        counted(o200k().vocabulary(vocabulary(0).chain(vocabulary(256))), bytes).unwrap_err();
    assert_eq!(error, TextCacheError::Vocabulary(MergesError::Duplicate));

    // Ids that wrap around to just those of the tokenizer.
    let asked = Arc::new(AtomicBool::new(false));
    let seen = Arc::clone(&asked);
    let narrow =
        o200k().vocabulary(vocabulary(1 << 16)).build(move |text: &str, ids: &mut Vec<u16>| {
            seen.fetch_or(text == "mine", SeqCst);
            ids.extend(text.bytes().map(u16::from));
            Ok::<_, Infallible>(())
        });
    narrow.unwrap().encode_into("mine", &mut Vec::new()).unwrap();
    assert!(asked.load(SeqCst));
}

#[test]
fn a_very_long_word_is_right_and_one_of_some_kilobytes_is_remembered() {
    let file = file(llama_normalizers(), Value::Null, bpe_of(&["..", "▁"], false));
    let cached = wrap(&file, false).unwrap();
    for (len, misses) in [(5000, 1), (1 << 20, 2)] {
        let (text, before) = (".".repeat(len), cached.stats().words.misses);
        assert!([(); 2].map(|()| encode(&cached, &text).len()) == [1 + len / 2; 2]);
        assert_eq!(cached.stats().words.misses - before, misses);
    }
}

#[test]
fn a_long_text_is_divided_only_between_groups_of_digits() {
    let tokenizer = |text: &str| by_word(Pattern::O200k, text);
    let (cached, _) = counted(o200k(), tokenizer).unwrap();
    for indent in 0..3 {
        let text = "x".repeat(indent) + &"1234567 ".repeat(900) + &"12345".repeat(5000) + " end";
        assert!(encode(&cached, &text) == tokenizer(&text), "{indent}");
    }
}

#[test]
fn an_error_or_a_panic_leaves_the_ids_as_they_were() {
    let cached = TextCache::new(Rules::O200K, |text: &str, ids: &mut Vec<u32>| {
        ids.extend(bytes(text));
        assert!(!text.contains("boom"));
        if text.contains("bad") { Err(text.to_owned()) } else { Ok(()) }
    });
    let (cached, mut ids) = (cached.unwrap(), vec![7]);
    assert_eq!(cached.encode_into("a bad one", &mut ids), Err("a bad one".into()));
    assert!(catch_unwind(AssertUnwindSafe(|| cached.encode_into("a boom", &mut ids))).is_err());
    assert_eq!((ids, encode(&cached, "a")), (vec![7], vec![97]));
}

#[test]
fn text_that_never_repeats_goes_around_the_cache_until_it_does() {
    let (cached, calls) = counted(o200k(), bytes).unwrap();
    let mut unique = (0..).step_by(1000).map(|first| {
        let letter = |byte: u8| char::from(if byte == b' ' { byte } else { byte - b'0' + b'a' });
        toy::numbers(first..first + 1000).bytes().map(letter).collect::<String>()
    });
    let calls_for = |texts: &mut dyn Iterator<Item = String>| {
        texts.for_each(|text| assert_eq!(encode(&cached, &text), bytes(&text)));
        calls.swap(0, SeqCst)
    };
    calls_for(&mut unique.by_ref().take(100));
    assert!(calls_for(&mut unique.take(200)) < 20_000);
    assert!(cached.stats().words.bypassed > 180_000);
    let repeated = |count| std::iter::repeat_n(toy::numbers(1_000_000..1_001_000), count);
    calls_for(&mut repeated(50));
    assert_eq!(calls_for(&mut repeated(50)), 0);
}

/// Runs `job` while this many other calls are parked inside the tokenizer, each holding a cache.
fn while_parked(
    builder: TextCacheBuilder,
    calls: usize,
    job: impl FnOnce(&TextCache<Infallible>, &AtomicUsize),
) {
    let barrier = Arc::new(Barrier::new(calls + 1));
    let inside = Arc::clone(&barrier);
    let (cached, asked) = counted(builder, move |text| {
        if text == "\u{10FFFF}" {
            inside.wait();
            inside.wait();
        }
        bytes(text)
    })
    .unwrap();
    thread::scope(|scope| {
        (0..calls).for_each(|_| drop(scope.spawn(|| encode(&cached, "\u{10FFFF}"))));
        barrier.wait();
        asked.store(0, SeqCst);
        let outcome = catch_unwind(AssertUnwindSafe(|| job(&cached, &asked)));
        barrier.wait();
        outcome.unwrap();
    });
}

#[test]
fn a_call_that_finds_every_cache_busy_gets_a_small_one_that_is_kept() {
    let parked = (31 * toy::cores()).min(1000);
    while_parked(o200k(), parked, |cached, asked| {
        (0..3).for_each(|_| assert_eq!(encode(cached, " a b a"), bytes(" a b a")));
        let stats = cached.stats();
        assert_eq!((asked.load(SeqCst), stats.uncached_calls, stats.caches), (2, 0, parked + 1));
        assert!(stats.memory <= PoolConfig::default().total_budget);
    });
}

#[test]
fn a_call_beyond_the_budget_still_has_the_merges_the_segments_and_a_passing_cache() {
    let one_cache = || o200k().limits(PoolConfig { cache_budget: 512, total_budget: 512 });
    while_parked(one_cache(), 1, |cached, asked| {
        let text = " a".repeat(400);
        assert_eq!((encode(cached, &text), asked.load(SeqCst)), (bytes(&text), 1));
        let stats = cached.stats();
        assert_eq!((stats.uncached_calls, stats.words.hits, stats.memory), (1, 399, 512));
    });
    let vocabulary = (0..=255).map(|byte: u8| ([byte], byte.into()));
    while_parked(one_cache().vocabulary(vocabulary).segment_budget(1 << 20), 1, |cached, asked| {
        let text = toy::prose(1, 9000);
        (0..6).for_each(|_| assert!(encode(cached, &text) == bytes(&text)));
        assert!(asked.load(SeqCst) == 0 && cached.segment_stats().hits > 0);
    });
}

#[test]
fn a_merge_of_tokens_that_are_not_spelled_as_bytes_never_applies() {
    let mut model = bpe_of(&["中"], true);
    (model["vocab"]["中"], model["vocab"]["x中"]) = (998.into(), 999.into());
    model["merges"].as_array_mut().unwrap().push(json!(["x", "中"]));
    let whole = json!({"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true, "use_regex": true});
    assert_agrees(&file(vec![], whole, model), &["x中 ax中b".into()]);
}
