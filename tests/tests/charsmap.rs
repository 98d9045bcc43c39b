//! The adapter on tokenizers with a `Precompiled` normalizer, whose map can be any data.

use serde_json::{Value, json};
use tokenizers::pipeline::normalize_all;
use tokenizers::{EncodeOptions, Tokenizer};
use wordcache::{DEFAULT_BUDGET, HfTokenizer, Strategy};
use wordcache_tests::hf::charsmap::precompiled;
use wordcache_tests::hf::random::{REALISTIC_MAP, file};
use wordcache_tests::hf::{assert_same_ids, wrap};

/// A Unigram tokenizer that splits at spaces, behind these normalizers.
fn tokenizer(normalizers: Vec<Value>) -> Tokenizer {
    let split =
        json!({"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always", "split": true});
    let vocabulary = ["<unk>", "▁", "a", "b", "x", "ab", "▁a", "▁b"].map(|token| (token, -1.0));
    let model =
        json!({"type": "Unigram", "unk_id": 0, "byte_fallback": false, "vocab": vocabulary});
    tokenizers::from_str(&file(normalizers, split, model).to_string()).unwrap()
}

fn normalize(tokenizer: &Tokenizer, text: &str) -> String {
    normalize_all(tokenizer.get_normalizers(), text).unwrap().into_owned()
}

/// Checks `text` with a cold cache and then with a warm one.
fn assert_agrees(tokenizer: &Tokenizer, text: &str) -> HfTokenizer {
    let ours = wrap(tokenizer, DEFAULT_BUDGET);
    assert_same_ids(&ours, text, &EncodeOptions::default());
    assert_same_ids(&ours, text, &EncodeOptions::default());
    ours
}

#[test]
fn a_built_map_replaces_its_keys_and_nothing_else() {
    // So many keys need several blocks of the double array.
    let many: Vec<_> = ('一'..='嗿')
        .step_by(3)
        .map(|key| (key.to_string(), key.escape_unicode().to_string()))
        .collect();
    let many: Vec<_> = many.iter().map(|(from, to)| (from.as_str(), to.as_str())).collect();
    for pairs in [&[], REALISTIC_MAP, &many] {
        let tokenizer = tokenizer(vec![precompiled(pairs)]);
        for (from, to) in pairs {
            assert_eq!(normalize(&tokenizer, from), *to);
        }
        for other in ('\0'..'\u{6000}').map(String::from) {
            assert!(normalize(&tokenizer, &other) == other || pairs.iter().any(|p| p.0 == other));
        }
    }
}

#[test]
fn a_realistic_map_is_cached_in_front_of_the_normalizer() {
    let ours = assert_agrees(&tokenizer(vec![precompiled(REALISTIC_MAP)]), "Ａ\tb a\u{4}b ﬁ\u{B4}");
    assert_eq!((ours.strategy(), ours.stats().words.hits), (Strategy::Chunks, 3));
}

/// In each case the map joins the text on both sides of a space. The adapter must see that in the map,
/// and not cut the text there.
#[test]
fn a_map_that_swallows_a_space_is_cached_only_behind_it() {
    let cases = [
        ((" ", ""), "a b", "ab"),
        ((" ", "x"), "a b", "axb"),
        ((" \u{301}", ""), "b b a \u{301}b", "b b ab"),
        (("\u{600} ", ""), "b b a\u{600} b", "b b ab"),
        (("\u{6DD}", "x"), "a\u{6DD} b", "axb"),
        (("\u{D4E} ", ""), "a\u{D4E} b", "ab"),
        (("\u{110BD} ", ""), "a\u{110BD} b", "ab"),
    ];
    for (pair, text, normalized) in cases {
        let tokenizer = tokenizer(vec![precompiled(&[pair])]);
        assert_eq!(normalize(&tokenizer, text), normalized);
        assert_eq!(assert_agrees(&tokenizer, text).strategy(), Strategy::Words);
    }
}

/// Here a space is lost only through two normalizers together, so neither the raw text nor the
/// normalized text of one word shows it.
#[test]
fn a_map_and_another_normalizer_may_swallow_a_space_together() {
    let replace = |from, to| json!({"type": "Replace", "pattern": {"String": from}, "content": to});
    let cases = [
        vec![replace("a", "\u{600}"), precompiled(&[("\u{600} ", "a")])],
        vec![precompiled(&[("a", "\u{600}")]), precompiled(&[("\u{600} ", "a")])],
        vec![precompiled(&[(" ", "\u{301}")]), precompiled(&[("\u{301}", " "), ("a", "x")])],
        vec![precompiled(&[(" ", "x ")]), replace("ax", "b"), replace("x", "")],
    ];
    for normalizers in cases {
        assert_agrees(&tokenizer(normalizers), "a b");
    }
}

/// flan-T5 shortens runs of spaces, and the map makes spaces of other characters and whole graphemes.
#[test]
fn a_run_of_spaces_that_the_map_makes_is_not_cut() {
    let collapse = json!({"type": "Replace", "pattern": {"Regex": " {2,}"}, "content": " "});
    let tokenizer = tokenizer(vec![precompiled(REALISTIC_MAP), collapse]);
    for hollow in
        [" ", "\n", " \u{4}", "\u{A0}", "\u{200B}", "▁", "\u{A0}\u{93E}", "\u{2003}\u{64B}"]
    {
        let ours = assert_agrees(&tokenizer, &format!("a{hollow} b я b क b"));
        assert!(ours.strategy() == Strategy::Chunks && ours.stats().words.hits >= 6, "{hollow:?}");
    }
}
