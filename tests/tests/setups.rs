//! Set-ups that are easy to describe wrongly, under each version of `tokenizers` that can load them.

use std::convert::Infallible;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use serde_json::{Value, json};
use tokenizers::EncodeOptions;
use wordcache::{HfTokenizer, Rules, Strategy, TextCache, TextCacheBuilder, TextCacheError};
use wordcache_core::rules::Pattern;
use wordcache_tests::hf::models::{bpe_of, llama3_file};
use wordcache_tests::hf::random::{added_token, byte_level, file};
use wordcache_tests::hf::text::Awkward;
use wordcache_tests::hf::text_cache::{Reference, around, load_1x, load_both_0x};
use wordcache_tests::hf::{assert_same_ids, parts};
use wordcache_tests::{patterns, toy};

fn encode<E: std::fmt::Debug>(cached: &TextCache<E>, text: &str) -> Vec<u32> {
    let mut ids = Vec::new();
    cached.encode_into(text, &mut ids).unwrap();
    ids
}

fn wrap(json: &str, reference: &Reference) -> TextCache<String> {
    around(TextCacheBuilder::from_tokenizer_json(json).unwrap(), reference).unwrap()
}

/// Checks that both wrappers cache a file, and give its ids for each text, whole and in parts.
fn assert_cached_and_right(file: &Value, texts: &[String]) {
    let (json, mut source) = (file.to_string(), Awkward::new(1));
    for reference in load_both_0x(&json).into_iter().chain(load_1x(&json)) {
        let cached = wrap(&json, &reference);
        assert_eq!(cached.uncached_reason(), None);
        for text in texts {
            let expected = reference(text, false).unwrap();
            assert_eq!(encode(&cached, text), expected, "{text:?}");
            parts::assert_same_in_parts(&cached, text, &expected, &mut source);
        }
    }
    let adapter = HfTokenizer::new(tokenizers::from_str(&json).unwrap());
    assert_eq!(adapter.strategy(), Strategy::Chunks);
    for (text, plain) in texts.iter().flat_map(|text| [(text, false), (text, true), (text, false)])
    {
        assert_same_ids(
            &adapter,
            text,
            &EncodeOptions::default().with_encode_special_tokens(plain),
        );
    }
}

/// Texts of these parts, in random order.
fn mixes(parts: &[&str]) -> Vec<String> {
    let mut source = Awkward::new(2);
    (0..150).map(|len| (0..len).map(|_| parts[source.below(parts.len())]).collect()).collect()
}

fn bert(added: Vec<Value>) -> Value {
    let normalizer = json!({"type": "BertNormalizer", "clean_text": true, "handle_chinese_chars": true, "strip_accents": null, "lowercase": true});
    let model = json!({"type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##", "max_input_chars_per_word": 100, "vocab": {"[UNK]": 0, "a": 1, "bar": 2, "<": 3, ">": 4, "unk": 5, ",": 6}});
    let mut file = file(vec![normalizer], json!({"type": "BertPreTokenizer"}), model);
    file["added_tokens"] = added.into();
    file
}

#[test]
fn a_live_tokenizer_is_read_with_the_tokens_added_since_loading() {
    let json = llama3_file(&[" hi", "[P"]).to_string();
    macro_rules! under {
        ($version:ident, $tokens:expr) => {{
            let mut tokenizer = $version::Tokenizer::from_bytes(&json).unwrap();
            _ = tokenizer.add_tokens($tokens(
                [("[PAD]", true), ("my word", false)]
                    .map(|(text, special)| $version::AddedToken::from(text, special)),
            ));
            let text = "[PAD] hi my words";
            let expected = tokenizer.encode(text, false).unwrap().get_ids().to_vec();
            let call = |tokenizer: &$version::Tokenizer, text: &str, ids: &mut Vec<u32>| {
                tokenizer.encode_fast(text, false).map(|found| ids.extend(found.get_ids()))
            };
            let stale = tokenizer.clone();
            let from_file =
                TextCache::from_tokenizer_json(&json, move |text, ids| call(&stale, text, ids));
            assert!(matches!(from_file, Err(TextCacheError::Disagrees { .. })));
            let cached = TextCache::from_tokenizer(tokenizer, call).unwrap();
            assert_eq!((encode(&cached, text), cached.stats().uncached_calls), (expected, 0));
        }};
    }
    under!(tokenizers_22, |tokens: [_; 2]| &*Vec::from(tokens).leak());
    under!(tokenizers_23, |tokens| tokens);
    let other =
        TextCache::from_tokenizer("a string", |_, _, _: &mut Vec<u32>| Ok::<_, Infallible>(()));
    assert!(matches!(other, Err(TextCacheError::NotTokenizerJson(_))));
}

/// The README's recipe, on a vocabulary with a gap, and a special token that merging could make.
#[test]
fn the_tiktoken_recipe_takes_every_ordinary_token_and_no_special_one() {
    let tokens = [("ab", 256), ("cd", 5000)].map(|(text, id)| (text.into(), id));
    let ranks = (0..=255).map(|byte: u8| (vec![byte], byte.into())).chain(tokens);
    let special = [("abcd".into(), 257)].into_iter().collect();
    let bpe =
        Arc::new(tiktoken_rs::CoreBPE::new(ranks.collect(), special, patterns::GPT2).unwrap());
    let reference: Reference = {
        let bpe = Arc::clone(&bpe);
        Arc::new(move |text, _| Ok(bpe.encode_ordinary(text)))
    };
    let builder = || TextCacheBuilder::new(Rules::from_pattern(patterns::GPT2).unwrap());

    let special: Vec<u32> =
        bpe.special_tokens().iter().flat_map(|name| bpe.encode_with_special_tokens(name)).collect();
    let tokens = (0..1 << 20).filter_map(|id| Some((bpe.decode_bytes(&[id]).ok()?, id)));
    let cached = around(
        builder().vocabulary(tokens.clone().filter(|(_, id)| !special.contains(id))),
        &reference,
    );
    assert_eq!(encode(&cached.unwrap(), "xabcd"), [120, 256, 5000]);
    assert!(matches!(
        around(builder().vocabulary(tokens), &reference),
        Err(TextCacheError::Disagrees { .. })
    ));
}

#[test]
fn an_ordinary_token_that_looks_special_is_not_cut_out() {
    for (ordinary, special) in [(vec!["<||>", " <", "<|-|>"], "<|x|>"), (vec![" <"], "<||>")] {
        let mut file = llama3_file(&ordinary);
        file["added_tokens"] = json!([added_token(999, special, &["special"])]);
        let [_, reference] = load_both_0x(&file.to_string());
        let cached = around(TextCacheBuilder::new(Rules::LLAMA3), &reference).unwrap();
        for text in mixes(&[" ", "<||>", "<|-|>", "<|x|>", "a", "."]) {
            let expected = reference(&text, false).unwrap();
            assert_eq!(encode(&cached, &text), expected, "{text:?}");
            parts::assert_same_in_parts(&cached, &text, &expected, &mut Awkward::new(1));
        }
    }
}

#[test]
fn any_sequence_of_post_processors_frames_as_the_tokenizer_does() {
    let piece = |name: &str| match name {
        "e" => json!({"SpecialToken": {"id": "e", "type_id": 0}}),
        _ => json!({"Sequence": {"id": name, "type_id": 0}}),
    };
    let template = |single: &[&str], pair: &[&str]| {
        let [single, pair] =
            [single, pair].map(|names| names.iter().copied().map(piece).collect::<Vec<_>>());
        json!({"type": "TemplateProcessing", "single": single, "pair": pair, "special_tokens": {"e": {"id": "e", "ids": [7], "tokens": ["e"]}}})
    };
    let steps = [
        template(&["e", "A"], &["A", "B"]),
        template(&["A", "e"], &["A", "B"]),
        template(&["A"], &["A", "e", "B"]),
        json!({"type": "BertProcessing", "sep": ["s", 2], "cls": ["c", 1]}),
        json!({"type": "RobertaProcessing", "sep": ["s", 4], "cls": ["c", 3], "trim_offsets": true, "add_prefix_space": false}),
    ];
    for (first, second) in
        steps.iter().flat_map(|first| steps.iter().map(move |second| (first, second)))
    {
        let mut file = bert(Vec::new());
        file["post_processor"] = json!({"type": "Sequence", "processors": [first, second]});
        let json = file.to_string();
        for reference in load_both_0x(&json) {
            let mut ids = Vec::new();
            wrap(&json, &reference).encode_framed_into("bar", &mut ids).unwrap();
            assert_eq!(ids, reference("bar", true).unwrap(), "{first} {second}");
        }
    }
}

#[test]
fn an_unknown_post_processor_stops_only_framing_and_a_panic_leaves_no_frame() {
    let mut file = bert(Vec::new());
    let [_, reference] = load_both_0x(&file.to_string());
    let fragile: Reference = Arc::new(move |text, framed| {
        assert_ne!(text, "boom");
        reference(text, framed)
    });
    for (processor, known) in [
        (json!({"type": "Mine"}), false),
        (json!({"type": "BertProcessing", "sep": ["s", 2], "cls": ["c", 1]}), true),
    ] {
        file["post_processor"] = processor;
        let (cached, mut ids) = (wrap(&file.to_string(), &fragile), vec![7]);
        assert_eq!((cached.can_frame(), encode(&cached, "a bar")), (known, vec![1, 2]));
        let text = if known { "boom" } else { "a" };
        assert!(
            catch_unwind(AssertUnwindSafe(|| cached.encode_framed_into(text, &mut ids))).is_err()
        );
        assert_eq!(ids, [7]);
    }
}

#[test]
fn a_huge_max_length_is_accepted_and_still_holds_if_truncation_is_on() {
    let (mut file, length) = (llama3_file(&[]), 1 << 20);
    file["truncation"] = json!({"max_length": length, "strategy": "LongestFirst", "stride": 0});
    let text = toy::prose(1, length + 50);
    for (kept, asked) in [(text.len(), 1), (length, 2)] {
        let builder = TextCacheBuilder::from_tokenizer_json(file.to_string()).unwrap();
        let cached = builder.build(move |text: &str, ids: &mut Vec<u32>| {
            ids.extend(text.bytes().take(kept).map(u32::from));
            Ok::<_, Infallible>(())
        });
        let cached = cached.unwrap();
        assert_eq!([encode(&cached, &text).len(), cached.count(&text).unwrap()], [kept; 2]);
        assert_eq!(cached.stats().uncached_calls, asked);
    }
}

#[test]
fn a_token_that_is_listed_twice_is_left_to_the_tokenizer() {
    let added = vec![
        added_token(7, "foo", &[]),
        added_token(7, "foo", &["normalized"]),
        added_token(8, "foobar", &["normalized"]),
    ];
    assert_cached_and_right(&bert(added), &["foobar".into(), "a FOObar foo, bar".into()]);
}

/// The shape of all-mpnet-base-v2.
#[test]
fn a_special_token_that_is_matched_in_normalized_text_is_cached() {
    let file = bert(vec![added_token(7, "<unk>", &["normalized", "special"])]);
    assert_cached_and_right(
        &file,
        &mixes(&["<unk>", "<UNK>", "<", "ünk", ">", ",", " ", "a", "中", "\u{200B}"]),
    );
}

/// The shape of ModernBERT and Pythia.
#[test]
fn runs_of_spaces_that_are_matched_after_nfc_are_cached() {
    let mut file = file(
        vec![json!({"type": "NFC"})],
        byte_level(Pattern::Gpt2),
        bpe_of(&[" a", "\n ", "  ", "\n\n", "||"], true),
    );
    let late = ["  ", "   ", "    ", "|||IP|||", "[unused0]", "<e>"]
        .map(|content| added_token(0, content, &["normalized"]));
    file["added_tokens"] =
        late.into_iter().chain([added_token(0, "[MASK]", &["lstrip", "special"])]).collect();
    file["model"]["vocab"]["  "] = 999.into();
    let mut parts = vec![
        " ",
        " ",
        "  ",
        "     ",
        "\n",
        "\t",
        "a",
        "e",
        "\u{301}",
        "\u{338}",
        "\u{2000}",
        "|",
        "|||IP|||",
        "[unused0]",
        "[MASK]",
    ];
    let (json, texts) = (file.to_string(), mixes(&parts));
    let cached = wrap(&json, &load_both_0x(&json)[1]);
    texts.iter().for_each(|text| drop(encode(&cached, text)));
    assert_eq!(cached.stats().uncached_calls, 0);
    parts.push("<e>");
    assert_cached_and_right(&file, &[texts, mixes(&parts)].concat());
}

/// The shape of StableLM 2.
#[test]
fn a_pattern_with_literal_line_ends_whose_matches_are_kept_is_cached() {
    let mut pre_tokenizer = byte_level(Pattern::Qwen2);
    let regex = patterns::sources(Pattern::Qwen2)[0].replace(r"\r\n", "\r\n");
    pre_tokenizer["pretokenizers"][0] = json!({"type": "Split", "pattern": {"Regex": regex}, "behavior": "Removed", "invert": true});
    let file = file(vec![], pre_tokenizer, bpe_of(&[" a", ".\n", "11", "\r\n"], true));
    assert_cached_and_right(&file, &mixes(&[" ", "a", ".", "\n", "\r", "1", "中"]));
}
