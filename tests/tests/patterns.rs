//! A tokenizer under the rules of its own split pattern, and under those of every other.

use std::collections::{BTreeMap, BTreeSet};
use std::thread;

use wordcache::{Rules, TextCache, TextCacheBuilder, TextCacheError};
use wordcache_core::rules::Pattern::{self, *};
use wordcache_tests::hf::text::Awkward;
use wordcache_tests::patterns::{sources, words};
use wordcache_tests::toy::strings;

const CONSTANTS: [(Pattern, Rules); 10] = [
    (Gpt2, Rules::GPT2),
    (Gpt2LoneDigits, Rules::GPT2_LONE_DIGITS),
    (Cl100k, Rules::CL100K),
    (Llama3, Rules::LLAMA3),
    (Qwen2, Rules::QWEN2),
    (Qwen35, Rules::QWEN35),
    (O200k, Rules::O200K),
    (Tekken, Rules::TEKKEN),
    (Kimi, Rules::KIMI),
    (DeepSeek, Rules::DEEPSEEK),
];

type Ranks = BTreeMap<Vec<u8>, u32>;

/// Every byte, and every start of these tokens, so that merging makes each from left to right.
fn ranks_of(tokens: &[&str]) -> Ranks {
    let mut ranks: Ranks = (0..=255).map(|byte| (vec![byte], byte.into())).collect();
    for token in tokens.iter().map(|token| token.as_bytes()) {
        for end in 2..=token.len() {
            let rank = ranks.len() as u32;
            ranks.entry(token[..end].into()).or_insert(rank);
        }
    }
    ranks
}

/// With no ranks there is one id for each word, so that any cut inside a word shows.
fn tokenize(pattern: Pattern, ranks: &Ranks, text: &str) -> Vec<u32> {
    let ids = |word: &str| match ranks.is_empty() {
        true => vec![word.bytes().fold(1u32, |id, byte| id.wrapping_mul(31) ^ u32::from(byte))],
        false => wordcache_tests::toy::merge(ranks, word.as_bytes()),
    };
    words(pattern, text).into_iter().flat_map(ids).collect()
}

fn wrap(rules: &Rules, pattern: Pattern, ranks: &Ranks) -> Result<TextCache<()>, TextCacheError> {
    let (builder, ranks) =
        (TextCacheBuilder::new(rules.clone()).vocabulary(ranks.clone()), ranks.clone());
    builder.segment_budget(0).build(move |text: &str, ids: &mut Vec<u32>| {
        // This spares each case the long text that looks for truncation.
        (text.len() < 10_000).then(|| *ids = tokenize(pattern, &ranks, text)).ok_or(())
    })
}

/// Returns whether the rules were refused. If they were not, they must give the right ids for `texts`.
fn refused_or_right(
    ours: &(Pattern, Rules),
    theirs: Pattern,
    ranks: &Ranks,
    texts: &[String],
) -> bool {
    let cached = match wrap(&ours.1, theirs, ranks) {
        Ok(cached) => cached,
        Err(TextCacheError::Disagrees { .. }) => return true,
        Err(error) => panic!("{error}"),
    };
    for text in texts {
        let mut ids = Vec::new();
        cached.encode_into(text, &mut ids).unwrap();
        assert_eq!(ids, tokenize(theirs, ranks, text), "{theirs:?} under {:?}: {text:?}", ours.0);
    }
    false
}

fn for_each_pair(check: impl Fn(&(Pattern, Rules), Pattern) + Sync) {
    thread::scope(|scope| {
        for ours in CONSTANTS {
            let check = &check;
            scope.spawn(move || CONSTANTS.iter().for_each(|theirs| check(&ours, theirs.0)));
        }
    });
}

#[test]
fn without_a_vocabulary_other_rules_are_refused_or_right() {
    let mut source = Awkward::new(3);
    let texts: Vec<String> =
        (0..100).map(|parts| source.text(parts)).chain(strings("aZ1 \n'./中", 3)).collect();
    for_each_pair(|ours, theirs| {
        let refused = refused_or_right(ours, theirs, &Ranks::new(), &texts);
        assert!(!refused || ours.0 != theirs && (ours.0, theirs) != (Cl100k, Llama3), "{theirs:?}");
    });
}

/// Finds every pair of characters that one pattern may split and the other not, and tries a vocabulary
/// whose only token beyond single characters is that pair.
#[test]
fn one_token_is_enough_to_tell_any_two_patterns_apart() {
    let alphabets =
        [("aZ1２ \t\n'./，я中あ한\u{93E}\u{1}", 3), ("asSl'", 5), ("1a \n/.", 4), ("re'a", 5)];
    let texts: Vec<String> =
        alphabets.iter().flat_map(|&(alphabet, len)| strings(alphabet, len)).collect();
    let ends = |pattern: Pattern, text: &str| -> BTreeSet<usize> {
        words(pattern, text)
            .iter()
            .scan(0, |end, word| Some(*end + word.len()).inspect(|&new| *end = new))
            .collect()
    };
    let all_ends = CONSTANTS
        .map(|(pattern, _)| texts.iter().map(|text| ends(pattern, text)).collect::<Vec<_>>());
    let ends_of =
        |pattern| &all_ends[CONSTANTS.iter().position(|known| known.0 == pattern).unwrap()];
    for_each_pair(|ours, theirs| {
        let mut showing = BTreeMap::<&str, Vec<String>>::new();
        for ((text, a), b) in texts.iter().zip(ends_of(ours.0)).zip(ends_of(theirs)) {
            for &at in a.symmetric_difference(b) {
                let pair = &text[text.floor_char_boundary(at - 1)..text.ceil_char_boundary(at + 1)];
                showing.entry(pair).or_default().push(text.clone());
            }
        }
        let is_refused = |(pair, texts): &(&&str, &Vec<String>)| {
            refused_or_right(ours, theirs, &ranks_of(&[pair]), texts)
        };
        let refused = showing.iter().filter(is_refused).count();
        let suits = ours.0 == theirs || (ours.0, theirs) == (Cl100k, Llama3);
        assert_eq!(refused == 0, suits, "{theirs:?} under {:?}", ours.0);
    });
}

#[test]
fn the_nearest_rules_are_refused_for_qwen_and_tekken_and_their_own_are_right() {
    let filler: Vec<String> = strings("abcdefgh", 3);
    for (pattern, own, nearest, token, text) in [
        (Qwen2, Rules::QWEN2, Rules::CL100K, "２０", "２０２４年"),
        (Tekken, Rules::TEKKEN, Rules::O200K, "eil", "O'Reilly"),
    ] {
        let ranks =
            ranks_of(&filler.iter().map(|token| &**token).chain([token]).collect::<Vec<_>>());
        assert!(matches!(wrap(&nearest, pattern, &ranks), Err(TextCacheError::Disagrees { .. })));
        assert!(!refused_or_right(&(pattern, own), pattern, &ranks, &[text.into()]));
    }
}

#[test]
fn a_regex_gets_the_rules_of_its_constant() {
    for (pattern, rules) in CONSTANTS {
        if let [regex] = &sources(pattern)[..] {
            for spelling in [regex.clone(), regex.replace(r"\r\n", "\r\n")] {
                assert_eq!(
                    format!("{:?}", Rules::from_pattern(&spelling).unwrap()),
                    format!("{rules:?}")
                );
            }
            assert!(
                Rules::from_pattern(&regex[1..]).is_err()
                    && Rules::from_pattern(&format!("{regex}|a")).is_err()
            );
        }
    }
    assert!(
        format!("{:?}", Rules::from_pattern(tiktoken_rs::O200K_BASE_PAT_STR)).contains("O200k")
    );
}
