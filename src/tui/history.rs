//! The searches that the user has made, which outlast the program.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

const KEPT: usize = 200;

#[derive(Default)]
pub struct History {
    /// The newest last.
    queries: Vec<String>,
    file: Option<PathBuf>,
}

impl History {
    /// The file has a query on each line, and need not exist yet.
    pub fn in_file(path: PathBuf) -> Self {
        let text = std::fs::read_to_string(&path).unwrap_or_default();
        Self {
            queries: text.lines().map(str::to_owned).collect(),
            file: Some(path),
        }
    }

    /// Counted from 0, the newest.
    pub fn recall(&self, back: usize) -> Option<&str> {
        self.queries.iter().nth_back(back).map(String::as_str)
    }

    pub fn add(&mut self, query: &str) {
        if query.is_empty() {
            return;
        }
        self.queries.retain(|known| known != query);
        self.queries.push(query.into());
        self.queries
            .drain(..self.queries.len().saturating_sub(KEPT));
        if let Some(path) = &self.file
            && let Err(error) = self.write(path)
        {
            tracing::debug!("cannot keep the searches in {}: {error}", path.display());
        }
    }

    /// Through a temporary file, which only its owner can read.
    fn write(&self, path: &Path) -> io::Result<()> {
        let folder = path.parent().unwrap_or(path);
        std::fs::create_dir_all(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        writeln!(file, "{}", self.queries.join("\n"))?;
        file.persist(path)?;
        Ok(())
    }
}
