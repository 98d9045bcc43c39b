//! Timing contenders against each other.

use std::hint::black_box;
use std::thread;
use std::time::Instant;

/// Paired runs behind each figure. It is even, so that two contenders go first equally often.
pub const ROUNDS: usize = 8;

/// Receives a contender's ids: it reads them when checking, and only keeps them alive when timing.
#[derive(Default)]
pub struct Sink {
    checksum: Option<u64>,
}

impl Sink {
    /// Takes the ids of one document.
    #[inline]
    pub fn take<I: Copy + Into<u32>>(&mut self, ids: &[I]) {
        if let Some(sum) = &mut self.checksum {
            for &id in ids {
                *sum = (sum.rotate_left(5) ^ u64::from(id.into()))
                    .wrapping_mul(0x9E37_79B9_7F4A_7C15)
                    + 1;
            }
        }
        black_box(ids);
    }
}

/// One contender's pass over a workload.
pub type Pass<'a> = Box<dyn FnMut(&mut Sink) + 'a>;

/// One contender, taking one document at a time.
pub type Encoder<'a, D> = Box<dyn FnMut(&D, &mut Sink) + 'a>;

/// Runs a pass, and returns a checksum of its ids.
pub fn checksum(pass: impl FnOnce(&mut Sink)) -> u64 {
    let mut sink = Sink { checksum: Some(0) };
    pass(&mut sink);
    sink.checksum.unwrap_or_default()
}

/// Runs a pass, and returns the seconds that it took.
pub fn seconds(pass: impl FnOnce(&mut Sink)) -> f64 {
    let start = Instant::now();
    pass(&mut Sink::default());
    start.elapsed().as_secs_f64()
}

/// Runs `work` on each of some threads, this one among them, and gives it the thread's number.
pub fn on_threads(count: usize, work: impl Fn(usize) + Sync) {
    thread::scope(|scope| {
        let work = &work;
        let others: Vec<_> = (1..count).map(|number| scope.spawn(move || work(number))).collect();
        work(0);
        // Joined by hand, so that each has left its warm cache to the next thread that starts.
        others.into_iter().for_each(|thread| thread.join().expect("no panics"));
    });
}

/// The times of several contenders, who took turns in every round.
pub struct Rounds(pub Vec<Vec<f64>>);

impl Rounds {
    /// Times warm passes. Each runs once untimed first, to win the CPU's caches back.
    pub fn warm(passes: &mut [Pass<'_>]) -> Self {
        let turn = |pass: &mut Pass<'_>| (seconds(&mut *pass), seconds(pass)).1;
        Self((0..ROUNDS).map(|_| passes.iter_mut().map(turn).collect()).collect())
    }

    /// Gives every contender one pass over the first half of the documents, then times it on each
    /// slice of the second half, which it has not seen. Also returns the checksums of the first half.
    pub fn unseen<D>(documents: &[D], contenders: &mut [Encoder<'_, D>]) -> (Self, Vec<u64>) {
        let first = &documents[..documents.len() / 2];
        let mut sinks: Vec<_> = contenders.iter().map(|_| Sink { checksum: Some(0) }).collect();
        // In step, so that none starts the timed half with colder CPU caches than another.
        for document in first {
            contenders.iter_mut().zip(&mut sinks).for_each(|(encode, sink)| encode(document, sink));
        }
        let sums = sinks.into_iter().filter_map(|sink| sink.checksum).collect();
        (Self::second_half(documents, contenders), sums)
    }

    /// The timed part of [`Self::unseen`]. Called again, it is a repeat pass.
    pub fn second_half<D>(documents: &[D], contenders: &mut [Encoder<'_, D>]) -> Self {
        Self::timed(&documents[documents.len() / 2..], contenders)
    }

    /// Times the contenders on each slice of the documents.
    pub fn timed<D>(documents: &[D], contenders: &mut [Encoder<'_, D>]) -> Self {
        let round = |(round, slice): (usize, &[D])| {
            let mut times = vec![0.0; contenders.len()];
            // Whoever goes first pays for bringing the text into the CPU's caches, so they take turns.
            for turn in
                (round..).take(times.len()).map(|turn| turn % contenders.len()).collect::<Vec<_>>()
            {
                times[turn] = seconds(|sink| {
                    slice.iter().for_each(|document| contenders[turn](document, sink))
                });
            }
            times
        };
        Self(documents.chunks(documents.len().div_ceil(ROUNDS)).enumerate().map(round).collect())
    }

    /// The median over the rounds of a figure made from one round's times.
    pub fn median(&self, figure: impl Fn(&[f64]) -> f64) -> f64 {
        let mut figures: Vec<f64> = self.0.iter().map(|times| figure(times)).collect();
        figures.sort_by(f64::total_cmp);
        figures[(figures.len() - 1) / 2].midpoint(figures[figures.len() / 2])
    }
}
