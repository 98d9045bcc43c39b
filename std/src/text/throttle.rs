//! Going around the cache while it costs more than it saves.
//!
//! Without our own merges, each new chunk is a call to the user's tokenizer, and many small calls take
//! longer than one large one. So we keep an account, in units of the time that the tokenizer needs for
//! one byte. While the cache is far behind, most text goes to the tokenizer in large stretches. The
//! rest still goes through the cache, which lets it catch up as soon as the text repeats.

/// What one call to the tokenizer and one insert cost, beyond the bytes.
const MISS_COST: usize = 8;

/// How far behind the cache may fall. A cold cache is behind at first even on ordinary text.
const CREDIT: usize = 192 << 10;

/// So many bytes go around the cache for each unit that it is further behind.
const REPAYMENT: usize = 16;

#[derive(Default)]
pub(super) struct Throttle {
    debt: usize,
}

impl Throttle {
    /// Whether the next stretch, of this many bytes, is to go around the cache.
    #[inline]
    pub(super) fn bypasses(&mut self, bytes: usize) -> bool {
        let bypasses = self.debt > CREDIT;
        if bypasses {
            self.debt = self.debt.saturating_sub(bytes.div_ceil(REPAYMENT));
        }
        bypasses
    }

    #[inline]
    pub(super) fn charge_miss(&mut self, bytes: usize) {
        self.debt = self.debt.saturating_add(bytes + MISS_COST);
    }

    /// Credits the cache with what the tokenizer would have needed for a stretch, and an eighth more.
    /// That keeps long chunks cached, which cost next to nothing extra even if they never repeat.
    #[inline]
    pub(super) fn credit(&mut self, bytes: usize) {
        self.debt = self.debt.saturating_sub(bytes + bytes / 8);
    }
}
