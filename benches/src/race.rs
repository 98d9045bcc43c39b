//! Timing contenders against each other.

use std::hint::black_box;
use std::thread;
use std::time::{Duration, Instant};

/// Paired runs behind each figure. It is even, so that two contenders go first equally often.
pub const ROUNDS: usize = 8;

/// Up to this many ids are summed sooner than the clock can be stopped for them.
const FEW: usize = 64;

/// Receives a contender's ids. The default only keeps them alive.
#[derive(Default)]
pub struct Sink {
    checksum: Option<u64>,
    /// The time spent on the checksum, which is not the contender's.
    summing: Duration,
}

impl Sink {
    fn checking() -> Self {
        Self { checksum: Some(0), ..Self::default() }
    }

    /// Takes the ids of one document.
    #[inline]
    pub fn take<I: Copy + Into<u32>>(&mut self, ids: &[I]) {
        if let Some(sum) = &mut self.checksum {
            let start = (ids.len() > FEW).then(Instant::now);
            let add = |sum: u64, &id: &I| sum.rotate_left(7).wrapping_add(u64::from(id.into()) + 1);
            *sum = ids.iter().fold(sum.wrapping_mul(0x9E37_79B9_7F4A_7C15), add);
            if let Some(start) = start {
                self.summing += start.elapsed();
            }
        }
        black_box(ids);
    }

    /// Runs a pass, and returns the seconds that it took.
    fn time(&mut self, pass: impl FnOnce(&mut Self)) -> f64 {
        self.summing = Duration::ZERO;
        let start = Instant::now();
        pass(self);
        (start.elapsed() - self.summing).as_secs_f64()
    }
}

/// One contender's pass over a workload.
pub type Pass<'a> = Box<dyn FnMut(&mut Sink) + 'a>;

/// One contender, taking one document at a time.
pub type Encoder<'a, D> = Box<dyn FnMut(&D, &mut Sink) + 'a>;

/// Runs a pass, and returns a checksum of its ids.
pub fn checksum(pass: impl FnOnce(&mut Sink)) -> u64 {
    let mut sink = Sink::checking();
    pass(&mut sink);
    sink.checksum.unwrap_or_default()
}

/// Runs a pass, and returns the seconds that it took.
pub fn seconds(pass: impl FnOnce(&mut Sink)) -> f64 {
    Sink::default().time(pass)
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
    /// slice of the second half, which it has not seen. Also returns a checksum of all its ids.
    pub fn unseen<D>(documents: &[D], contenders: &mut [Encoder<'_, D>]) -> (Self, Vec<u64>) {
        let (first, second) = documents.split_at(documents.len() / 2);
        Self::after(first, second, contenders)
    }

    /// Times the contenders on each slice of the documents, and returns a checksum of each one's ids.
    pub fn timed<D>(documents: &[D], contenders: &mut [Encoder<'_, D>]) -> (Self, Vec<u64>) {
        Self::after(&[], documents, contenders)
    }

    fn after<D>(untimed: &[D], timed: &[D], contenders: &mut [Encoder<'_, D>]) -> (Self, Vec<u64>) {
        let mut sinks: Vec<_> = contenders.iter().map(|_| Sink::checking()).collect();
        // In step, so that none starts the timed part with colder CPU caches than another.
        for document in untimed {
            contenders.iter_mut().zip(&mut sinks).for_each(|(encode, sink)| encode(document, sink));
        }
        let count = contenders.len();
        let round = |(round, slice): (usize, &[D])| {
            let mut times = vec![0.0; count];
            // Whoever goes first pays for bringing the text into the CPU's caches, so they take turns.
            for turn in (round..).take(count).map(|turn| turn % count) {
                times[turn] = sinks[turn].time(|sink| {
                    slice.iter().for_each(|document| contenders[turn](document, sink))
                });
            }
            times
        };
        let rounds = timed.chunks(timed.len().div_ceil(ROUNDS)).enumerate().map(round).collect();
        (Self(rounds), sinks.into_iter().filter_map(|sink| sink.checksum).collect())
    }

    /// The median over the rounds of a figure made from one round's times.
    pub fn median(&self, figure: impl Fn(&[f64]) -> f64) -> f64 {
        let mut figures: Vec<f64> = self.0.iter().map(|times| figure(times)).collect();
        figures.sort_by(f64::total_cmp);
        figures[(figures.len() - 1) / 2].midpoint(figures[figures.len() / 2])
    }
}
