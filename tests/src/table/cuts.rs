//! Cut words against whole ones, under a random small BPE.

use std::convert::Infallible;

use arbitrary::{Result, Unstructured};

use super::{invariants, subject};
use crate::Reach;
use wordcache_core::{Batch, Cuts};

/// Characters of every length, some with bytes in common.
const ALPHABET: [&str; 12] = ["a", "B", " ", "\u{4}", "ß", "П", "р", "中", "串", "文", "ー", "🙂"];

const UNKNOWN: u16 = 1000;
const FALLBACK: u16 = 2000;

/// What happens to a byte or character that has no token.
#[derive(Clone, Copy, PartialEq)]
enum Missing {
    Dropped,
    Unknown,
    FusedUnknown,
    Fallback,
}

struct Bpe {
    byte_level: bool,
    missing: Missing,
    ignore_merges: bool,
    tokens: Vec<Vec<u8>>,
    /// Best first.
    merges: Vec<[u16; 3]>,
}

impl Bpe {
    fn arbitrary(input: &mut Unstructured<'_>) -> Result<Self> {
        use Missing::*;
        let (byte_level, ignore_merges) = input.arbitrary()?;
        let missing = *input.choose(&[Dropped, Unknown, FusedUnknown, Fallback])?;
        let mut bpe =
            Self { byte_level, missing, ignore_merges, tokens: Vec::new(), merges: Vec::new() };
        for atom in bpe.atoms(&ALPHABET.concat()) {
            if input.int_in_range(0..=19)? < 19 {
                bpe.add(atom);
            }
        }
        for _ in 0..input.int_in_range(0..=40)? {
            // Neighbours in a real text, so that the merge is likely to apply.
            let ids = bpe.merge(&text(input, 3)?);
            let at = input.int_in_range(0..=ids.len().saturating_sub(2))?;
            if let Some(&[left @ ..UNKNOWN, right @ ..UNKNOWN]) = ids.get(at..at + 2) {
                let joined =
                    bpe.add(&[left, right].map(|id| &bpe.tokens[usize::from(id)][..]).concat());
                bpe.merges.insert(
                    bpe.merges.len().saturating_sub(input.int_in_range(0..=2)?),
                    [left, right, joined],
                );
            }
        }
        for _ in 0..input.int_in_range(0..=2)? {
            let chars = input.int_in_range(1..=3)?;
            bpe.add(text(input, chars)?.as_bytes());
        }
        Ok(bpe)
    }

    fn id(&self, token: &[u8]) -> Option<u16> {
        self.tokens.iter().position(|known| known == token).map(|id| id as u16)
    }

    fn add(&mut self, token: &[u8]) -> u16 {
        self.id(token).unwrap_or_else(|| {
            self.tokens.push(token.to_vec());
            self.tokens.len() as u16 - 1
        })
    }

    fn atoms<'w>(&self, word: &'w str) -> Vec<&'w [u8]> {
        word.as_bytes().chunk_by(|_, next| !self.byte_level && next >> 6 == 0b10).collect()
    }

    fn merge(&self, word: &str) -> Vec<u16> {
        let mut ids = Vec::new();
        for atom in self.atoms(word) {
            match (self.id(atom), self.missing) {
                (Some(id), _) => ids.push(id),
                (None, Missing::Dropped) => {}
                (None, Missing::FusedUnknown) if ids.last() == Some(&UNKNOWN) => {}
                (None, Missing::Unknown | Missing::FusedUnknown) => ids.push(UNKNOWN),
                (None, Missing::Fallback) => {
                    ids.extend(atom.iter().map(|&byte| FALLBACK + u16::from(byte)))
                }
            }
        }
        let best = |ids: &[u16]| {
            let place = |merge: &[u16; 3]| {
                Some((ids.windows(2).position(|pair| *pair == merge[..2])?, merge[2]))
            };
            self.merges.iter().find_map(place)
        };
        while let Some((at, joined)) = best(&ids) {
            ids.splice(at..at + 2, [joined]);
        }
        ids
    }

    fn encode(&self, word: &[u8]) -> Vec<u16> {
        let whole = self.id(word).filter(|_| self.ignore_merges);
        whole.map_or_else(
            || self.merge(str::from_utf8(word).expect("cuts keep characters whole")),
            |id| [id].into(),
        )
    }

    /// What the documentation of `Cuts` asks of its caller.
    fn uncut(&self) -> Vec<char> {
        let lost = |word: &&str| {
            self.missing != Missing::Fallback
                && self.atoms(word).iter().any(|atom| self.id(atom).is_none())
        };
        let words = self.tokens.iter().filter_map(|token| str::from_utf8(token).ok());
        let unreachable = words.filter(|word| self.encode(word.as_bytes()) != self.merge(word));
        let ends = |word: &str| [word.chars().next(), word.chars().next_back()];
        ALPHABET.into_iter().filter(lost).chain(unreachable).flat_map(ends).flatten().collect()
    }
}

fn text(input: &mut Unstructured<'_>, chars: usize) -> Result<String> {
    // Varied even when the input has run out.
    let mut state = usize::from(input.arbitrary::<u16>()?);
    let mut next = || {
        state = (state * 75 + 74) % 65_537;
        ALPHABET[state % ALPHABET.len()]
    };
    Ok((0..chars).map(|_| next()).collect())
}

/// Byte-level and character-level vocabularies, with unreachable tokens, missing bytes and unknowns.
pub fn cuts(data: &[u8]) -> Reach {
    run(&mut Unstructured::new(data)).expect("exhausted input yields defaults")
}

fn run(input: &mut Unstructured<'_>) -> Result<Reach> {
    let mut cache = subject::<u16>(input, false)?;
    let buffer: Box<[u8]> = vec![0xA5; *input.choose(&[4096, 4096, 333, 48])?].into();
    let room = input.int_in_range(0..=200)?;
    let bpe = Bpe::arbitrary(input)?;
    let cuts = Cuts::build(buffer, &bpe.tokens, bpe.uncut()).expect("a large enough buffer");

    let (mut all, mut spans, mut expected) = (Vec::new(), Vec::new(), Vec::new());
    for round in 0..60 {
        let word = text(input, [2, 3, 1, 5, 2, 9, 3, 20, 4, 2, 3, 90][round % 12])?.into_bytes();
        let whole = bpe.encode(&word);
        assert_eq!(
            cuts.pieces(&word).flat_map(|piece| bpe.encode(piece)).collect::<Vec<_>>(),
            whole
        );
        spans.push(all.len()..all.len() + word.len());
        all.extend(word);
        expected.extend(whole);
    }

    let (all, mut out, mut found) = (all.into_boxed_slice(), vec![0; room], Vec::new());
    let mut batch = Batch::new(&all, spans);
    batch.with_cuts(&cuts);
    while !batch.is_done() {
        let result = cache.encode(&mut batch, &mut out, |word, sink| {
            assert!(
                cuts.pieces(word).count() == 1 || word.len() <= 16 && word.is_ascii(),
                "the model got a word that could be cut"
            );
            sink.extend(bpe.encode(word));
            Ok::<_, Infallible>(())
        });
        match result {
            Ok(written) => found.extend_from_slice(&out[..written]),
            Err(wordcache_core::EncodeError::OutputTooSmall { needed }) => out = vec![0; needed],
            Err(error) => panic!("{error}"),
        }
        invariants::check(&cache);
    }
    assert_eq!(found, expected);
    let mut reach = Reach::default();
    reach.note(&cache);
    Ok(reach)
}
