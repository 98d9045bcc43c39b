//! How ids are written.

use anyhow::{Result, bail};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Width {
    #[value(name = "16")]
    Narrow,
    #[value(name = "32")]
    Wide,
}

impl Width {
    pub fn bytes_per_id(self) -> u64 {
        match self {
            Self::Narrow => 2,
            Self::Wide => 4,
        }
    }

    /// The ids as little-endian integers.
    pub fn bytes(self, ids: &[u32]) -> Result<Vec<u8>> {
        Ok(match self {
            Self::Wide => ids.iter().flat_map(|id| id.to_le_bytes()).collect(),
            Self::Narrow => match ids.iter().copied().fold(0, u32::max) {
                ..=0xFFFF => ids.iter().flat_map(|&id| (id as u16).to_le_bytes()).collect(),
                id => bail!("the id {id} does not fit in 16 bits: use --width 32"),
            },
        })
    }
}
