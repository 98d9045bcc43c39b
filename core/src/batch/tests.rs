//! That ordinary words really take the fixed-width path. Their ids would be right without it.

#![cfg(not(small))]

use std::vec::Vec;
use std::{format, vec};

use super::window::WINDOW;
use super::*;
use crate::{Cache, Id};

/// Exactly as long as it is asked to be.
struct Thrifty(Vec<u32>);

impl Output<u32> for Thrifty {
    fn room(&mut self, _: usize, wanted: usize) -> &mut [u32] {
        self.0.resize(wanted, 0);
        &mut self.0
    }
}

/// Caches words of these lengths and id counts, and returns how many one round of the passes serves.
fn served<I: Id>(shapes: &[(usize, usize)], full: bool, out: &mut impl Output<I>) -> usize {
    let mut memory = vec![0; 1 << 16];
    let mut cache = Cache::<I>::new(&mut memory, 1).unwrap();
    let (mut text, mut spans) = (Vec::new(), Vec::new());
    for (n, &(len, count)) in shapes.iter().enumerate() {
        spans.push(text.len()..text.len() + len);
        text.extend(format!("{n:<len$}").bytes().take(len));
        cache.insert(&text[text.len() - len..], &vec![I::zeroed(); count]);
    }
    cache.state.full = full;
    let (mut batch, mut table) = (Batch::new(&text, spans), cache.table());
    batch.window.open(batch.intake.fill());
    let stop = batch.window.serve(&mut table, batch.intake.spans(), out, &mut batch.written);
    let served = stop.unwrap_or(shapes.len());
    assert_eq!(batch.written, shapes[..served].iter().map(|shape| shape.1).sum());
    served
}

#[test]
fn words_of_up_to_32_bytes_and_32_ids_are_served_to_the_end_of_the_text() {
    let many: Vec<_> = (1..=32).map(|len| (len, len)).chain([(32, 0), (5, 32), (4, 1)]).collect();
    // The last few alone are too few for the passes.
    for (full, shapes) in
        [(false, &many[..]), (true, &many), (false, &many[29..]), (true, &many[29..])]
    {
        assert_eq!(served::<u32>(shapes, full, &mut &mut [0; 999][..]), shapes.len());
        assert_eq!(served::<u16>(shapes, full, &mut &mut [0; 999][..]), shapes.len());
        assert_eq!(served::<u32>(&[(4, 1), (33, 1)], full, &mut &mut [0; 999][..]), 1);
        assert_eq!(served::<u32>(&[(4, 1), (4, 33)], full, &mut &mut [0; 999][..]), 1);
    }
}

#[test]
fn a_growing_output_is_asked_for_enough() {
    for words in [1, WINDOW] {
        assert_eq!(served(&vec![(4, 2); words], false, &mut Thrifty(Vec::new())), words);
    }
}

/// The second half of the invariant at `State::full`. `tests/src/table` checks the first.
#[test]
fn a_place_that_an_insert_has_overwritten_is_not_believed() {
    let mut memory = vec![0; 4096];
    let mut cache = Cache::<u32>::new(&mut memory, 1).unwrap();
    cache.insert(b"pad", &[0]);
    cache.insert(b"ab", &[1]);
    let (mut batch, mut table) = (
        Batch::new(b"newab", (0..40).map(|word| if word == 0 { 0..3 } else { 3..5 })),
        cache.table(),
    );
    let (mut out, mut written) = (&mut [0; 99][..], 0);
    batch.window.open(batch.intake.fill());
    assert_eq!(
        batch.window.serve(&mut table, batch.intake.spans(), &mut out, &mut written),
        Some(0)
    );

    // As if storing "new" had taken a lap of the ring: "ab" is gone, and some ids look like its record.
    let hash = table.state.hash(b"ab");
    let at = table.view().find(hash, b"ab").unwrap().0.at;
    table.state.full = true;
    table.remove(hash, b"ab");
    table.spill[at + 1] = 666;
    batch.window.skip(table.state);
    assert_eq!(
        batch.window.serve(&mut table, batch.intake.spans(), &mut out, &mut written),
        Some(1)
    );
}
