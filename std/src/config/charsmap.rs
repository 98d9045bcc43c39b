//! What the character map of a `Precompiled` normalizer may do near a space.
//!
//! The normalizer goes through a text grapheme by grapheme. If a grapheme of under 6 bytes starts with
//! a key, all of it is replaced. Otherwise each of its characters that is a key is. The map is arbitrary
//! data, so we read it: a length, a double-array trie of the keys, and their replacements.

/// No longer key is ever matched.
const MAX_KEY: usize = 5;

/// We give up on a trie with more short keys than this. Real ones have under 30,000.
const MAX_STEPS: usize = 1 << 20;

/// A map that keeps every space, and lets nothing on one side of a space affect the other.
pub(crate) struct Charsmap {
    entries: Vec<(String, String)>,
}

impl Charsmap {
    /// `None` if the map is malformed, or is not such a map.
    pub(super) fn read(bytes: &[u8]) -> Option<Self> {
        let entries = entries(bytes)?;
        let reaches = |key: &str| key.contains(' ') || key.starts_with(may_join_next);
        entries.iter().all(|(key, _)| !reaches(key)).then_some(Self { entries })
    }

    pub(super) fn changes_printable_ascii(&self) -> bool {
        self.entries.iter().any(|(key, _)| key.bytes().all(|byte| byte.is_ascii_graphic()))
    }

    fn starting_with(&self, byte: u8) -> impl Iterator<Item = &(String, String)> {
        self.entries.iter().filter(move |(key, _)| key.as_bytes()[0] == byte)
    }

    /// Whether this tab or line end comes out as itself or as a space.
    pub(super) fn keeps_white(&self, byte: u8) -> bool {
        self.starting_with(byte).all(|(_, to)| to == " ")
    }

    /// Whether it surely comes out as a space.
    pub(super) fn makes_a_space(&self, byte: u8) -> bool {
        self.keeps_white(byte) && self.starting_with(byte).any(|(key, _)| key.len() == 1)
    }

    /// The keys that come out as nothing, or as something that ends in white space.
    pub(super) fn hollow_keys(&self) -> impl Iterator<Item = &str> {
        let hollow = |to: &str| to.chars().next_back().is_none_or(char::is_whitespace);
        self.entries.iter().filter(move |(_, to)| hollow(to)).map(|(key, _)| &**key)
    }
}

/// Whether a space after this character may be in its grapheme: Unicode's `Prepend` class, and more.
fn may_join_next(character: char) -> bool {
    matches!(character, '\u{600}'..='\u{605}' | '\u{6DD}' | '\u{70F}' | '\u{890}'..='\u{891}' | '\u{8E2}' | '\u{D4E}' | '\u{11000}'..='\u{11FFF}')
}

/// Every key of up to [`MAX_KEY`] bytes, with its replacement.
fn entries(bytes: &[u8]) -> Option<Vec<(String, String)>> {
    let (len, rest) = bytes.split_first_chunk()?;
    let (trie, replacements) = rest.split_at_checked(u32::from_le_bytes(*len) as usize / 4 * 4)?;
    let units: Vec<usize> =
        trie.as_chunks().0.iter().map(|unit| u32::from_le_bytes(*unit) as usize).collect();
    let base = |index: usize| index ^ (units[index] >> 10) << ((units[index] >> 9 & 1) * 8);

    // The child for a byte is at its parent's base XOR that byte, and holds the byte as its label.
    let mut children: Vec<(usize, u8)> = (0..units.len())
        .filter(|&index| units[index] >> 31 == 0 && units[index] & 0xFF != 0)
        .map(|index| (index ^ units[index] & 0xFF, units[index] as u8))
        .collect();
    children.sort_unstable();

    let (mut found, mut paths) = (Vec::new(), vec![(units.first().map(|_| base(0))?, Vec::new())]);
    for _ in 0..MAX_STEPS {
        let Some((parent, key)) = paths.pop() else { return Some(found) };
        let first = children.partition_point(|child| child.0 < parent);
        for &(_, byte) in children[first..].iter().take_while(|child| child.0 == parent) {
            let (index, key) = (parent ^ usize::from(byte), [&key[..], &[byte]].concat());
            if units[index] >> 8 & 1 == 1 {
                // The shortest key wins, so none that starts with this one matters.
                let to = replacements.get(units.get(base(index))? & 0x7FFF_FFFF..)?;
                let to = to.split(|&byte| byte == 0).next()?;
                found.push((String::from_utf8(key).ok()?, String::from_utf8(to.into()).ok()?));
            } else if key.len() < MAX_KEY {
                paths.push((base(index), key));
            }
        }
    }
    None
}
