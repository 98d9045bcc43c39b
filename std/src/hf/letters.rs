//! Remembering what BERT's normalizer makes of each letter.
//!
//! It searches Unicode's tables several times for every character, which takes half the time of a new
//! word in most scripts. But it treats each character alone, except that it may reorder accents that
//! stand side by side. None of the characters here starts with an accent once it is decomposed, so a
//! text of them normalizes to what they do one by one.

use tokenizers::Result;
use tokenizers::pipeline::{Normalizer, normalize_all};

/// Enough for the Hangul syllables in common use, in 64 KiB.
const PLACES: usize = 4096;

/// A longer text is not one new word, and goes to the normalizer whole.
const MAX_TEXT: usize = 256;

/// A character and its normal form. That is longest for a Hangul syllable, as three letters of three
/// bytes. All zeros is an empty place, as U+0000 is never looked for.
#[derive(Clone, Copy, Default)]
struct Letter {
    character: char,
    len: u8,
    bytes: [u8; 11],
}

/// What one thread remembers. It must always be given the same normalizers.
#[derive(Default)]
pub(super) struct Letters {
    known: Vec<Letter>,
    normalized: Vec<u8>,
}

/// Whether it pays to remember letters for these normalizers. BERT's is slow if it strips accents.
pub(super) fn suit(normalizers: &[Normalizer]) -> bool {
    matches!(normalizers, [Normalizer::Bert(bert)] if bert.strip_accents.unwrap_or(bert.lowercase))
}

/// ASCII, Latin, Greek, Cyrillic and Arabic letters, common punctuation, kana, Chinese and Hangul.
fn stands_alone(character: char) -> bool {
    matches!(character,
        '\u{1}'..='\u{2AF}' | '\u{386}'..='\u{481}' | '\u{621}'..='\u{64A}' | '\u{1E00}'..='\u{1EFF}'
        | '\u{2010}'..='\u{2027}' | '\u{3000}'..='\u{3020}' | '\u{3041}'..='\u{3096}'
        | '\u{30A0}'..='\u{30FF}' | '\u{4E00}'..='\u{9FFF}' | '\u{AC00}'..='\u{D7A3}'
        | '\u{FF01}'..='\u{FF5E}')
}

impl Letters {
    /// The normal form of `text`, or `None` if it has to go to the normalizers whole.
    pub(super) fn normalize(&mut self, normalizers: &[Normalizer], text: &str) -> Option<&str> {
        if text.len() > MAX_TEXT {
            return None;
        }
        self.known.resize(PLACES, Letter::default());
        self.normalized.clear();
        for character in text.chars() {
            let letter = &mut self.known[character as usize % PLACES];
            if letter.character != character || character == '\0' {
                *letter = Letter::of(normalizers, character).ok()??;
            }
            // A copy of fixed width needs no call.
            let len = self.normalized.len() + usize::from(letter.len);
            self.normalized.extend_from_slice(&letter.bytes);
            self.normalized.truncate(len);
        }
        str::from_utf8(&self.normalized).ok()
    }
}

impl Letter {
    #[cold]
    fn of(normalizers: &[Normalizer], character: char) -> Result<Option<Self>> {
        if !stands_alone(character) {
            return Ok(None);
        }
        let (mut buffer, mut letter) = ([0; 4], Self { character, ..Self::default() });
        let normalized = normalize_all(normalizers, character.encode_utf8(&mut buffer))?;
        letter.len = normalized.len() as u8;
        let room = letter.bytes.get_mut(..normalized.len());
        Ok(room.map(|room| room.copy_from_slice(normalized.as_bytes())).map(|()| letter))
    }
}

#[cfg(test)]
mod tests {
    use tokenizers::normalizers::BertNormalizer;

    use super::*;

    #[test]
    fn every_remembered_character_normalizes_as_it_does_in_a_text() {
        for lowercase in [false, true] {
            let normalizers =
                [Normalizer::Bert(BertNormalizer::new(true, true, Some(true), lowercase))];
            let mut letters = Letters::default();
            // U+1D16D is an accent that is kept, and that any other would be moved in front of.
            let whole = |text: &str| normalize_all(&normalizers, text).unwrap().into_owned();
            for character in ('\0'..='\u{FFFF}').filter(|&character| stands_alone(character)) {
                let text = format!("Ệ{character}한{character}Σ");
                assert_eq!(letters.normalize(&normalizers, &text), Some(&*whole(&text)));
                let alone = whole(&character.to_string());
                assert_eq!(whole(&format!("a\u{1D16D}{character}")), format!("a\u{1D16D}{alone}"));
            }
            assert_eq!(letters.normalize(&normalizers, "e\u{301}"), None);
            assert_eq!(letters.normalize(&normalizers, "a\0"), None);
        }
    }
}
