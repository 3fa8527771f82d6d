//! What became of the input itself: how many records were read, which were skipped, and which files gave nothing.

use std::fmt;
use std::sync::Arc;

/// Snapshots share the lists that grow with the number of files.
#[derive(Clone, Debug, Default)]
pub struct Input {
    pub records: u64,
    pub log_records: u64,
    pub skipped: u64,
    /// The skipped records that seem to be spans, and the unreadable files.
    pub lost: u64,
    /// The first skipped records of each file.
    pub problems: Arc<[Skipped]>,
    /// The files of folders that gave no spans, each with the reason, sorted.
    pub passed_over: Arc<[(String, String)]>,
    /// Those of them that may hold spans, but could not be read.
    pub unreadable: Arc<[(String, String)]>,
    /// Named paths that do not exist yet.
    pub awaited: Vec<String>,
    /// Why a named path is of no use.
    pub errors: Vec<String>,
    /// What else a reader should know.
    pub notes: Vec<String>,
}

impl Input {
    /// The files that were passed over though they could be read.
    pub fn no_traces(&self) -> impl Iterator<Item = &(String, String)> {
        let all = self.passed_over.iter();
        all.filter(|file| self.unreadable.binary_search(file).is_err())
    }
}

#[derive(Clone, Debug, serde::Serialize)]
pub struct Skipped {
    pub file: String,
    pub line: u64,
    pub cause: String,
}

impl fmt::Display for Skipped {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}: {}", self.file, self.line, self.cause)
    }
}
