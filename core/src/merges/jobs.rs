//! Merging many words side by side.
//!
//! Each merge makes two new pairs, and looking one up means waiting for memory. So every word makes
//! one merge and starts loading its new pairs, and by the time all have done so the first has arrived.

use core::hint::select_unpredictable;

use super::table::{NONE, Pair, View};
use crate::Id;
use crate::no_panic::Invariant;
use crate::profile::SMALL;
use crate::simd::{BLOCK, Backend, Block};

/// The longest word that is merged here, in bytes: one for each bit of [`Job::live`].
pub(crate) const MAX_WORD: usize = 64;

/// A key is a merge's symbol above the place where its pair starts. The lowest key is therefore the
/// best merge, and of equal merges the leftmost.
const PLACE_BITS: u32 = 6;
const NO_KEY: u32 = NONE << PLACE_BITS;

/// One word of up to `N` bytes. Its arrays are indexed by the byte at which a symbol starts.
#[derive(Clone, Copy)]
#[cfg_attr(not(small), repr(C, align(64)))]
struct Job<const N: usize> {
    /// The key of the pair that starts at each place.
    keys: [u32; N],
    symbols: [u32; N],
    /// The places where a symbol starts.
    live: u64,
    /// The two pairs that the last merge made, with their buckets and places.
    pairs: [Pair; 2],
    buckets: [u32; 2],
    places: [u32; 2],
    best: u32,
}

impl<const N: usize> Job<N> {
    const EMPTY: Self = Self {
        keys: [0; N],
        symbols: [0; N],
        live: 0,
        pairs: [Pair::new(0, 0); 2],
        buckets: [0; 2],
        places: [0; 2],
        best: 0,
    };

    /// Starts on a word of 1 to `N` bytes. `block` has its first bytes, and then zeros.
    #[inline(always)]
    fn start(&mut self, backend: impl Backend, table: &View<'_>, word: &[u8], block: &Block) {
        self.live = u64::MAX >> (64 - word.len());
        let line;
        let bytes: &[u8] = if N <= BLOCK {
            block
        } else {
            line = backend.padded_line(word);
            &line
        };
        self.symbols.iter_mut().zip(bytes).for_each(|(symbol, &byte)| *symbol = byte.into());
        let from_characters = table.starts_from_characters && !word.is_ascii();
        if let Some(direct) = table.byte_pairs.filter(|_| !from_characters) {
            // Every place is read, as the CPU could not predict the end of a loop over the word's own.
            let mut merged = [NONE; N];
            for (at, merged) in merged.iter_mut().enumerate().take(N - 1) {
                let pair = bytes.get(at..).and_then(<[u8]>::first_chunk).copied().sure();
                *merged = u32::from_le_bytes(direct[usize::from(u16::from_le_bytes(pair))]);
            }
            let pairs = word.len() as u32 - 1;
            for (at, (key, merged)) in (0..).zip(self.keys.iter_mut().zip(merged)) {
                *key = if at < pairs { merged << PLACE_BITS | at } else { NO_KEY };
            }
            return;
        }
        self.keys = [NO_KEY; N];
        if from_characters {
            self.join_characters(backend, table, word);
        }
        let (mut left, mut rest) = (0, self.live & !1);
        while rest != 0 {
            let right = rest.trailing_zeros() as usize % N;
            let merged = table.merged(backend, Pair::new(self.symbols[left], self.symbols[right]));
            self.keys[left] = merged << PLACE_BITS | left as u32;
            (left, rest) = (right, rest & (rest - 1));
        }
    }

    /// Makes one symbol of each character that is a token. The others stay as their bytes.
    #[inline(always)]
    fn join_characters(&mut self, backend: impl Backend, table: &View<'_>, word: &[u8]) {
        let mut at = 0;
        while let Some(rest @ [_, ..]) = word.get(at..) {
            let Some((symbol, len)) = table.character(backend, rest) else {
                at += 1;
                continue;
            };
            self.symbols[at % N] = symbol;
            self.live &= !(((1 << len) - 2) << at);
            at += len;
        }
    }

    /// Finds the best merge, and says whether there is one.
    #[inline(always)]
    fn choose(&mut self) -> bool {
        self.best = self.keys.iter().copied().fold(u32::MAX, u32::min);
        self.best < NO_KEY
    }

    /// Makes that merge, and starts loading the two pairs that it makes.
    #[inline(always)]
    fn merge(&mut self, table: &View<'_>) {
        let (symbol, at) = (self.best >> PLACE_BITS, self.best as usize % N);
        let later = self.live & (!1 << at);
        let gone = later.trailing_zeros() as usize % N;
        let (before, after) = (self.live & !(!0 << at), later & later.wrapping_sub(1));
        self.live &= !(1 << gone);
        (self.symbols[at], self.keys[gone]) = (symbol, NO_KEY);
        // At the start of the word, the missing pair takes the place that has just gone.
        let left = select_unpredictable(before != 0, (before | 1).ilog2() as usize % N, gone);
        let right = after.trailing_zeros() as usize % N;
        self.places = [left as u32, at as u32];
        self.pairs = [
            select_unpredictable(before != 0, Pair::new(self.symbols[left], symbol), Pair::NOTHING),
            select_unpredictable(after != 0, Pair::new(symbol, self.symbols[right]), Pair::NOTHING),
        ];
        self.buckets = [table.prefetch(self.pairs[0]), table.prefetch(self.pairs[1])];
    }

    #[inline(always)]
    fn look_up(&mut self, backend: impl Backend, table: &View<'_>) {
        for side in 0..2 {
            // A large CPU would lose more by guessing this branch wrong than it saves.
            let merged = match self.pairs[side] {
                Pair::NOTHING if SMALL => NONE,
                pair => table.merged_in(backend, pair, self.buckets[side]),
            };
            self.keys[self.places[side] as usize % N] = merged << PLACE_BITS | self.places[side];
        }
    }
}

/// Up to `COUNT` words of up to `N` bytes. `COUNT` is at most 256.
struct Queue<const N: usize, const COUNT: usize> {
    jobs: [Job<N>; COUNT],
    len: usize,
}

impl<const N: usize, const COUNT: usize> Queue<N, COUNT> {
    const EMPTY: Self = Self { jobs: [Job::EMPTY; COUNT], len: 0 };

    #[inline(always)]
    fn push(
        &mut self,
        backend: impl Backend,
        table: &View<'_>,
        word: &[u8],
        block: &Block,
    ) -> Option<u8> {
        self.jobs.get_mut(self.len)?.start(backend, table, word, block);
        self.len += 1;
        Some((self.len - 1) as u8)
    }

    #[inline(always)]
    fn get(&self, job: u8) -> Merged<'_> {
        let job = &self.jobs[usize::from(job) % COUNT];
        Merged { live: job.live, symbols: &job.symbols }
    }
}

/// The jobs of a queue that may have more merges to make.
struct Active<'a, const N: usize, const COUNT: usize> {
    jobs: [&'a mut Job<N>; COUNT],
    len: usize,
}

impl<'a, const N: usize, const COUNT: usize> Active<'a, N, COUNT> {
    #[inline(always)]
    fn of(queue: &'a mut Queue<N, COUNT>) -> Self {
        Self { jobs: queue.jobs.each_mut(), len: queue.len }
    }

    /// Makes one merge in each job, and drops those that have none.
    #[inline(always)]
    fn merge(&mut self, table: &View<'_>) {
        let (active, mut kept) = (self.jobs.get_mut(..self.len).sure(), 0);
        for index in 0..active.len() {
            let goes_on = active[index].choose();
            active.swap(kept.min(index), index);
            kept += usize::from(goes_on);
        }
        let active = active.get_mut(..kept).sure();
        for job in &mut *active {
            job.merge(table);
        }
        // WASM cannot prefetch, but the reads of a short loop also wait side by side.
        if cfg!(target_family = "wasm") {
            let first_bytes =
                active.iter().flat_map(|job| job.buckets).map(|at| table.first_byte(at));
            core::hint::black_box(first_bytes.fold(0, |all, byte| all ^ byte));
        }
        self.len = kept;
    }

    #[inline(always)]
    fn look_up(&mut self, backend: impl Backend, table: &View<'_>) {
        for job in self.jobs.get_mut(..self.len).sure() {
            job.look_up(backend, table);
        }
    }
}

const fn count(fast: usize) -> usize {
    if SMALL { 1 } else { fast }
}

/// The words that are waiting to be merged, by size, so that short ones are quick to search.
pub(crate) struct Jobs {
    short: Queue<16, { count(64) }>,
    medium: Queue<32, { count(32) }>,
    long: Queue<MAX_WORD, { count(16) }>,
}

/// Names a word in [`Jobs`].
#[derive(Clone, Copy)]
pub(crate) enum Ticket {
    Short(u8),
    Medium(u8),
    Long(u8),
}

impl Jobs {
    pub(crate) const EMPTY: Self =
        Self { short: Queue::EMPTY, medium: Queue::EMPTY, long: Queue::EMPTY };

    /// The most words that fit.
    pub(crate) const CAPACITY: usize = count(64) + count(32) + count(16);

    #[inline]
    pub(crate) fn clear(&mut self) {
        (self.short.len, self.medium.len, self.long.len) = (0, 0, 0);
    }

    /// Adds a word of 1 to [`MAX_WORD`] bytes, if there is room. `block` has its first bytes, and then zeros.
    #[inline(always)]
    pub(crate) fn push(
        &mut self,
        backend: impl Backend,
        table: &View<'_>,
        word: &[u8],
        block: &Block,
    ) -> Option<Ticket> {
        match word.len() {
            1..=16 => self.short.push(backend, table, word, block).map(Ticket::Short),
            17..=32 => self.medium.push(backend, table, word, block).map(Ticket::Medium),
            33..=MAX_WORD => self.long.push(backend, table, word, block).map(Ticket::Long),
            _ => None.assured(),
        }
    }

    /// Merges every word as far as it goes.
    #[inline(always)]
    pub(crate) fn run(&mut self, backend: impl Backend, table: &View<'_>) {
        let (mut short, mut medium, mut long) =
            (Active::of(&mut self.short), Active::of(&mut self.medium), Active::of(&mut self.long));
        // Each round takes a symbol from every word, so only a forged table could need more rounds.
        for _ in 0..MAX_WORD {
            long.merge(table);
            medium.merge(table);
            short.merge(table);
            if long.len + medium.len + short.len == 0 {
                break;
            }
            long.look_up(backend, table);
            medium.look_up(backend, table);
            short.look_up(backend, table);
        }
    }

    /// What a word came to.
    #[inline(always)]
    pub(crate) fn get(&self, ticket: Ticket) -> Merged<'_> {
        match ticket {
            Ticket::Short(job) => self.short.get(job),
            Ticket::Medium(job) => self.medium.get(job),
            Ticket::Long(job) => self.long.get(job),
        }
    }
}

/// The symbols of a word, each with the byte where it starts.
pub(crate) struct Merged<'a> {
    live: u64,
    symbols: &'a [u32],
}

impl Iterator for Merged<'_> {
    type Item = (usize, u32);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let at = self.live.trailing_zeros() as usize;
        self.live &= self.live.wrapping_sub(1);
        Some((at, *self.symbols.get(at)?))
    }
}

impl Merged<'_> {
    /// Writes the ids to the start of `out`, with up to three of junk after them, and returns their number.
    #[inline(always)]
    pub(crate) fn write<I: Id>(mut self, table: &View<'_>, out: &mut [I]) -> usize {
        let count = self.live.count_ones() as usize;
        // Four at a time, as the CPU could not predict the end of a loop over single ids.
        for four in out.as_chunks_mut::<{ if SMALL { 1 } else { 4 } }>().0 {
            for id in four {
                let at = self.live.trailing_zeros() as usize & (self.symbols.len() - 1);
                self.live &= self.live.wrapping_sub(1);
                *id = I::narrow(table.id(self.symbols.get(at).copied().sure()));
            }
            if self.live == 0 {
                break;
            }
        }
        count
    }
}
