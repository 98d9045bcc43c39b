//! The `Precompiled` normalizer of SentencePiece models, built from a list of replacements.
//!
//! Its `precompiled_charsmap` is the base64 of three parts: the trie's size in bytes, the trie, and
//! the replacement strings, each ended by a zero byte. Numbers are little-endian `u32`s.
//!
//! The trie is a double array, a flat list of `u32` units. Each node has a number of its own, its
//! *base*. The unit of its child for a byte is at `base ^ byte`. If a key ends at the node, the unit
//! at `base` says where that key's replacement starts.

use std::collections::{BTreeMap, BTreeSet};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

/// A node's unit has the byte that leads to it in its low 8 bits, and this bit if a key ends there.
const ENDS_KEY: u32 = 1 << 8;
/// From this bit up, a node's unit holds its own index XOR its base.
const OFFSET_SHIFT: u32 = 10;
/// Marks a unit that holds the start of a replacement, so that no lookup takes it for a node.
const IS_VALUE: u32 = 1 << 31;

/// The normalizer that replaces each `from` with its `to`. Of equal keys, the last one counts.
///
/// `tokenizers` applies it one grapheme at a time. It replaces a whole grapheme of under six bytes
/// if a key is a prefix of it, and the shortest such key wins. In any other grapheme it looks up
/// each character alone. So a key that spans two graphemes never matches.
///
/// # Panics
/// If a key is empty, or if a string holds a zero byte. The format can express neither.
pub fn precompiled(pairs: &[(&str, &str)]) -> Value {
    let (mut root, mut replacements) = (Node::default(), Vec::new());
    for (from, to) in pairs {
        assert!(!from.is_empty() && !from.contains('\0') && !to.contains('\0'));
        let node =
            from.bytes().fold(&mut root, |node, byte| node.children.entry(byte).or_default());
        node.replacement = Some(replacements.len() as u32);
        replacements.extend(to.bytes().chain([0]));
    }
    let units = DoubleArray::of(&root);
    let size = size_of_val(&*units) as u32;
    let numbers = [size].into_iter().chain(units).flat_map(u32::to_le_bytes);
    let charsmap: Vec<u8> = numbers.chain(replacements).collect();
    json!({"type": "Precompiled", "precompiled_charsmap": BASE64_STANDARD.encode(charsmap)})
}

/// A node of the trie before it is laid out.
#[derive(Default)]
struct Node {
    children: BTreeMap<u8, Node>,
    /// Where the replacement starts, if a key ends here.
    replacement: Option<u32>,
}

/// A double array under construction.
struct DoubleArray {
    /// The units that are taken, by index.
    units: BTreeMap<u32, u32>,
    /// No two nodes may share a base, or each would find the other's children.
    bases: BTreeSet<u32>,
}

impl DoubleArray {
    /// The units of the trie under `root`, whose own unit is the first.
    fn of(root: &Node) -> Vec<u32> {
        let mut array = Self { units: [(0, 0)].into(), bases: BTreeSet::new() };
        array.place(root, 0);
        // A lookup reads `base ^ byte` for any byte, so the last base needs its whole block of 256.
        let last = array.bases.last().expect("the root has a base") | 0xFF;
        (0..=last).map(|index| array.units.get(&index).copied().unwrap_or(0)).collect()
    }

    /// Gives `node`, whose unit is at `index`, the first base with room. Then places its children.
    fn place(&mut self, node: &Node, index: u32) {
        let value = node.replacement.map(|start| (0, IS_VALUE | start));
        let children = node.children.iter().map(|(&byte, child)| {
            let ends_key = if child.replacement.is_some() { ENDS_KEY } else { 0 };
            (u32::from(byte), u32::from(byte) | ends_key)
        });
        let needed: Vec<(u32, u32)> = value.into_iter().chain(children).collect();
        let has_room = |base: &u32| {
            !self.bases.contains(base)
                && needed.iter().all(|(byte, _)| !self.units.contains_key(&(base ^ byte)))
        };
        let base = (0..1 << 21).find(has_room).expect("an offset has 21 bits");
        self.bases.insert(base);
        self.units.extend(needed.iter().map(|&(byte, unit)| (base ^ byte, unit)));
        *self.units.get_mut(&index).expect("the parent made it") |= (index ^ base) << OFFSET_SHIFT;
        for (&byte, child) in &node.children {
            self.place(child, base ^ u32::from(byte));
        }
    }
}
