//! A `tokenizer.json` that the command line names.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Error, Result, anyhow};

/// The bytes of the file, and the name that the user gave for it.
pub struct TokenizerFile {
    name: String,
    pub(crate) path: PathBuf,
    /// The file, exactly as it is.
    pub json: Vec<u8>,
}

impl TokenizerFile {
    /// Reads the [`tokenizer_file`](crate::tokenizer_file) of this path or name.
    pub fn read(name: &str) -> Result<Self> {
        let path = crate::tokenizer_file(name)?;
        let json = fs::read(&path);
        Ok(Self {
            name: name.into(),
            path,
            json: json.with_context(|| format!("cannot load the tokenizer {name:?}"))?,
        })
    }

    /// The tokenizer in it.
    pub fn load(&self) -> Result<tokenizers::Tokenizer> {
        tokenizers::from_bytes(&self.json).map_err(|error| self.explain(error))
    }

    /// Says which tokenizer an error is about.
    pub fn explain(&self, error: tokenizers::Error) -> Error {
        anyhow!("{error}").context(format!("cannot load the tokenizer {:?}", self.name))
    }
}
