//! Finding and reading texts.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use anyhow::{Context, Result, ensure};

/// A text that the command line names: a file, or standard input for `-`.
#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    /// Standard input, which can be read only once.
    Stdin,
    /// The file at this path.
    File(PathBuf),
}

impl Source {
    /// The repository's own files, for when the user names none. It says so on standard error,
    /// because the user may have meant the example to read a pipe.
    pub fn defaults() -> Result<Vec<Self>> {
        let files = own_files()?;
        eprintln!(
            "no file named: reading {} files of the repository's own text (name - for standard input)",
            files.len()
        );
        Ok(files.into_iter().map(Self::File).collect())
    }

    /// Opens it, to be read a little at a time.
    pub fn open(&self) -> Result<Box<dyn io::Read>> {
        Ok(match self {
            Self::Stdin => Box::new(io::stdin()),
            Self::File(path) => {
                Box::new(fs::File::open(path).with_context(|| format!("cannot open {self}"))?)
            }
        })
    }

    /// Refuses a list that names standard input twice.
    pub fn check(sources: &[Self]) -> Result<()> {
        let count = sources.iter().filter(|&source| *source == Self::Stdin).count();
        ensure!(count <= 1, "standard input can be read only once, but - is named more than once");
        Ok(())
    }

    /// The whole text, exactly as it is.
    pub fn read(&self) -> Result<String> {
        match self {
            Self::Stdin => {
                io::read_to_string(io::stdin()).context("cannot read standard input as UTF-8 text")
            }
            Self::File(path) => read_text(path),
        }
    }
}

impl From<OsString> for Source {
    fn from(argument: OsString) -> Self {
        if argument == "-" { Self::Stdin } else { Self::File(argument.into()) }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stdin => f.write_str("standard input"),
            Self::File(path) => write!(f, "{path:?}"),
        }
    }
}

/// A UTF-8 file exactly as it is, byte-order mark and line ends included.
pub fn read_text(path: &Path) -> Result<String> {
    fs::read_to_string(path).with_context(|| format!("cannot read {path:?} as UTF-8 text"))
}

/// The files in `folder` that end in `extension`, sorted.
pub fn files_in(folder: &Path, extension: &str) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(folder).with_context(|| format!("cannot list {folder:?}"))?;
    let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|found| found == extension));
    paths.sort();
    Ok(paths)
}

/// The repository's own prose and code.
pub fn own_files() -> Result<Vec<PathBuf>> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let folders = [(".", "md"), ("docs", "md"), ("core/src", "rs"), ("std/src", "rs")];
    let files = folders.map(|(folder, extension)| files_in(&root.join(folder), extension));
    Ok(files.into_iter().collect::<Result<Vec<_>>>()?.concat())
}
