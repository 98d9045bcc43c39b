//! Whether our merges and cuts give what a Hugging Face BPE model does, and making them if so.

use std::borrow::Cow;

use ahash::AHashMap;
use wordcache_core::rules::Bytes;
use wordcache_core::{BpeModel, Token};

use crate::text::vocabulary::Vocabulary;

/// Tables are indexed by id, so a larger one is declined. No real vocabulary comes near.
const MAX_ID: u32 = 1 << 22;

pub(crate) struct Bpe<'a> {
    pub(crate) vocab: Vec<(Cow<'a, str>, u32)>,
    /// Best first.
    pub(crate) merges: Vec<(Cow<'a, str>, Cow<'a, str>)>,
    pub(crate) byte_level: bool,
    pub(crate) byte_fallback: bool,
    pub(crate) ignore_merges: bool,
    /// Whether it has a word prefix or suffix, such as `##` or `</w>`.
    pub(crate) has_affixes: bool,
    /// Whether an image has its tables, so that it needs no analysis. `merges` may then be left empty,
    /// and so may `vocab` if it is byte-level.
    pub(crate) is_frozen: bool,
}

pub(crate) struct Analysis {
    pub(crate) vocabulary: Vocabulary,
    /// Whether a word may get one token that merging would not make.
    pub(super) gives_whole_tokens: bool,
    /// If there is a mark: for each byte, those that come after it in some token.
    pub(super) followers: Vec<Bytes>,
}

/// A merge, in a list of those that give one token.
#[derive(Clone, Copy)]
struct Merge {
    split: usize,
    rank: u32,
    earlier: Option<u32>,
}

/// What we know of the token with some id.
#[derive(Clone, Copy, Default)]
struct Entry {
    last_merge: Option<u32>,
    /// It is in a byte-level vocabulary, but not spelled as bytes. Only `tokenizers` 1.0 ever gives
    /// it, for a word that is just that text.
    literal: bool,
}

struct Merging {
    entries: Vec<Entry>,
    merges: Vec<Merge>,
    fallback: Option<[u32; 256]>,
    ignore_merges: bool,
    gives_whole_tokens: bool,
}

impl BpeModel for Merging {
    /// If a merge is listed twice, the later rank counts, as it does in `tokenizers`.
    fn rank(&mut self, token: &Token<'_>, split: usize) -> Option<u32> {
        let get = |index: Option<u32>| index.map(|index| self.merges[index as usize]);
        let entry = self.entries[token.id as usize];
        // The model merges spelled bytes, so it never meets the parts of a literal token.
        let last = get(entry.last_merge.filter(|_| !entry.literal));
        let mut merges = std::iter::successors(last, |merge| get(merge.earlier));
        merges.find(|merge| merge.split == split).map(|merge| merge.rank)
    }

    fn fallback_ids(&self) -> Option<&[u32; 256]> {
        self.fallback.as_ref()
    }

    fn gives_whole(&mut self, token: &Token<'_>) -> bool {
        let whole = self.ignore_merges || self.entries[token.id as usize].literal;
        self.gives_whole_tokens |= whole;
        whole
    }
}

impl Bpe<'_> {
    /// `None` if we cannot show that our tables give the model's ids. With a `mark`, they are for raw
    /// text, which has a space wherever the model sees that mark.
    pub(crate) fn analyse(&self, mark: Option<char>) -> Option<Analysis> {
        let ids: AHashMap<&str, u32> = self.vocab.iter().map(|(text, id)| (&**text, *id)).collect();
        let id_count =
            self.vocab.iter().map(|token| token.1).max().filter(|&id| id < MAX_ID)? as usize + 1;
        let mut taken = vec![false; id_count];
        let distinct =
            self.vocab.iter().all(|token| !std::mem::replace(&mut taken[token.1 as usize], true));
        let has_mark = mark.is_none_or(|mark| ids.contains_key(&*mark.to_string()));
        if self.has_affixes || !distinct || ids.len() < self.vocab.len() || !has_mark {
            return None;
        }
        let mut merging = Merging {
            entries: vec![Entry::default(); id_count],
            merges: Vec::with_capacity(self.merges.len()),
            fallback: if self.byte_level { None } else { Some(self.fallback(&ids)?) },
            ignore_merges: self.ignore_merges,
            gives_whole_tokens: false,
        };
        let ranks = self.list_merges(&ids, mark, &mut merging)?;

        let (mut bytes, mut ends) = (Vec::new(), Vec::with_capacity(self.vocab.len()));
        for (text, id) in &self.vocab {
            let (entry, start) = (&mut merging.entries[*id as usize], bytes.len());
            entry.literal = !self.push_bytes(text, mark, &mut bytes);
            // Other tokens are never given, and would only keep us from cutting.
            let made = entry.last_merge.is_some()
                || self.ignore_merges
                || entry.literal
                || text.chars().count() == 1;
            match &bytes[start..] {
                // Two spellings of one byte: which of them counts differs from load to load.
                &[byte] if entry.literal && ids.contains_key(&*spell(byte).to_string()) => {
                    return None;
                }
                [_] if entry.literal => bytes.truncate(start),
                _ if made && !(mark.is_some() && text.contains(' ')) => {
                    ends.push((start..bytes.len(), *id))
                }
                _ => bytes.truncate(start),
            }
        }
        let mut tokens: Vec<_> =
            ends.into_iter().map(|(span, id)| Token { bytes: &bytes[span], id }).collect();
        let vocabulary = Vocabulary::new(&mut tokens, ranks, &mut merging).ok()?;

        let mut followers = vec![Bytes::NONE; 256];
        for &[a, b] in
            tokens.iter().filter(|_| mark.is_some()).flat_map(|token| token.bytes.array_windows())
        {
            followers[usize::from(a)] = followers[usize::from(a)].or(Bytes::of(&[b]));
        }
        Some(Analysis { vocabulary, gives_whole_tokens: merging.gives_whole_tokens, followers })
    }

    /// The id for each byte of a character that is no token. Without all of them, some text would get
    /// an unknown token, which may swallow its neighbours.
    fn fallback(&self, ids: &AHashMap<&str, u32>) -> Option<[u32; 256]> {
        let is_fallback = |token: &str| token.len() == 6 && token.starts_with("<0x");
        if !self.byte_fallback || self.merges.iter().any(|(a, b)| is_fallback(a) || is_fallback(b))
        {
            return None;
        }
        let id = |byte: u8| {
            let own = || ids.get(&*char::from(byte).to_string()).filter(|_| byte.is_ascii());
            ids.get(&*format!("<0x{byte:02X}>")).or_else(own).copied()
        };
        (0..=u8::MAX).map(id).collect::<Option<Vec<_>>>()?.try_into().ok()
    }

    /// Files each merge under the token that it gives, and returns the number of ranks. Neighbours that
    /// give the same token share a rank, as only one of them can ever apply.
    fn list_merges(
        &self,
        ids: &AHashMap<&str, u32>,
        mark: Option<char>,
        merging: &mut Merging,
    ) -> Option<usize> {
        let (mut joined, mut id, mut ranks) = (String::new(), 0, 0);
        for (left, right) in &self.merges {
            if ranks == 0 || joined.strip_prefix(&**left) != Some(right) {
                joined.clear();
                joined.extend([&**left, right]);
                (id, ranks) = (*ids.get(&*joined)?, ranks + 1);
            }
            let width = |c: char| if self.byte_level || Some(c) == mark { 1 } else { c.len_utf8() };
            let index = u32::try_from(merging.merges.len()).ok()?;
            let earlier = merging.entries[id as usize].last_merge.replace(index);
            merging.merges.push(Merge {
                split: left.chars().map(width).sum(),
                rank: ranks - 1,
                earlier,
            });
        }
        Some(ranks as usize)
    }

    /// Appends the bytes that a token covers in a text. Returns `false` if it is [`Entry::literal`].
    fn push_bytes(&self, token: &str, mark: Option<char>, bytes: &mut Vec<u8>) -> bool {
        if !self.byte_level {
            for character in token.chars().map(|c| if Some(c) == mark { ' ' } else { c }) {
                bytes.extend(character.encode_utf8(&mut [0; 4]).bytes());
            }
            return true;
        }
        let start = bytes.len();
        let spelled = token
            .chars()
            .all(|character| unspell(character).map(|byte| bytes.push(byte)).is_some());
        if !spelled {
            bytes.splice(start.., token.bytes());
        }
        spelled
    }
}

/// The byte that a character stands for in a byte-level vocabulary. Printable bytes stand for
/// themselves, and the others take the characters from U+0100 on, in order.
fn unspell(character: char) -> Option<u8> {
    Some(match u32::from(character) {
        byte @ (0x21..=0x7E | 0xA1..=0xAC | 0xAE..=0xFF) => byte as u8,
        low @ 0x100..=0x120 => (low - 0x100) as u8,
        middle @ 0x121..=0x142 => (middle - 0x121 + 0x7F) as u8,
        0x143 => 0xAD,
        _ => return None,
    })
}

/// The reverse of [`unspell`].
pub(crate) fn spell(byte: u8) -> char {
    ('!'..='\u{143}')
        .find(|&character| unspell(character) == Some(byte))
        .expect("every byte has one")
}
