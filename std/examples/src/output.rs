//! An output file, which is either complete or not there.

use std::fs;
use std::io::{self, Write};
use std::path::{self, Path, PathBuf};
use std::thread::{self, JoinHandle};

use anyhow::{Context, Result, ensure};
use same_file::Handle;
use tempfile::NamedTempFile;

use crate::{Source, TokenizerFile};

/// The disk is set to work after each this many bytes, so that little is left to wait for at the end.
const SYNC_BYTES: u64 = 32 << 20;

/// It is written under another name in the same folder, which is removed unless it is finished.
pub struct Output {
    partial: NamedTempFile,
    path: PathBuf,
    len: u64,
    /// A thread that is sending what has been written to the disk.
    syncing: Option<JoinHandle<io::Result<()>>>,
}

impl Output {
    /// Starts on the file at `path`, which must be neither the tokenizer nor one of the inputs.
    pub fn create(path: &Path, tokenizer: &TokenizerFile, inputs: &[Source]) -> Result<Self> {
        // A link is followed, so that the file it leads to is the one that is replaced.
        let path = fs::canonicalize(path).or_else(|_| path::absolute(path))?;
        ensure!(
            !path.exists() || path.is_file(),
            "{path:?} is not a regular file, so it cannot be the output"
        );
        let is_at = |input: &Path| fs::canonicalize(input).is_ok_and(|input| input == path);
        let is_output = |input: &Source| match input {
            Source::File(input) => is_at(input),
            Source::Stdin => Handle::from_path(&path)
                .is_ok_and(|output| Handle::stdin().is_ok_and(|input| input == output)),
        };
        ensure!(
            !is_at(&tokenizer.path) && !inputs.iter().any(is_output),
            "{path:?} is both an input and the output"
        );
        // The usual temporary file can be read only by its owner.
        let partial = tempfile::Builder::new()
            .prefix(".partial-")
            .make_in(path.parent().unwrap_or(&path), |name| fs::File::create_new(name))
            .with_context(|| format!("cannot create {path:?}"))?;
        Ok(Self { partial, path, len: 0, syncing: None })
    }

    /// Appends these bytes.
    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.append(bytes).with_context(|| format!("cannot write {:?}", self.path))
    }

    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.partial.as_file().write_all(bytes)?;
        self.len += bytes.len() as u64;
        let is_due = self.len % SYNC_BYTES < bytes.len() as u64;
        if is_due && self.syncing.as_ref().is_none_or(JoinHandle::is_finished) {
            self.wait_for_sync()?;
            let file = self.partial.as_file().try_clone()?;
            self.syncing = Some(thread::spawn(move || file.sync_data()));
        }
        Ok(())
    }

    /// Some file systems say only here that they are full.
    fn wait_for_sync(&mut self) -> io::Result<()> {
        self.syncing.take().map_or(Ok(()), |thread| thread.join().expect("it does not panic"))
    }

    /// Gives the file its name, and returns its length.
    pub fn finish(mut self) -> Result<u64> {
        let failed = format!("cannot write {:?}", self.path);
        self.wait_for_sync()
            .and_then(|()| self.partial.as_file().sync_data())
            .context(failed.clone())?;
        self.partial.persist(&self.path).context(failed)?;
        Ok(self.len)
    }
}
