//! Turns the paths that the user named into streams, again and again as files appear, rotate and restart.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::SystemTime;

use same_file::Handle;
use walkdir::WalkDir;

use super::pipe::Pipe;
use super::tail::Tail;
use super::wake::FolderWatch;
use super::{Store, Stream, Waker};

/// What one look at the paths found.
#[derive(Default)]
pub struct Scan {
    pub streams: Vec<Stream>,
    /// Named paths that cannot be read, a missing one included.
    pub unreadable: Vec<(PathBuf, io::Error)>,
    /// Files in folders that cannot be opened.
    pub passed_over: Vec<(PathBuf, io::Error)>,
}

struct Open {
    path: PathBuf,
    unsolicited: bool,
    truncated: Arc<AtomicBool>,
}

pub struct Follower {
    paths: Vec<PathBuf>,
    store: Arc<Store>,
    /// Absent when each file is read once, to its present end.
    live: Option<(Waker, FolderWatch)>,
    /// By identity, so a renamed file is not read twice. They stay open, so identities are not reused.
    files: HashMap<Arc<Handle>, Open>,
    first_scan: Option<SystemTime>,
}

impl Follower {
    /// With a waker the paths are followed; `-` is standard input.
    pub fn new(paths: Vec<PathBuf>, store: Arc<Store>, waker: Option<Waker>) -> Self {
        let live = waker.map(|waker| (waker.clone(), FolderWatch::new(waker)));
        Self {
            paths,
            store,
            live,
            files: HashMap::new(),
            first_scan: None,
        }
    }

    /// Whether any path is a file or folder, of which there may always be more.
    pub fn expects_files(&self) -> bool {
        !self.paths.is_empty()
    }

    /// Whether a file was truncated, so that the next scan will start it again.
    pub fn has_restarts(&self) -> bool {
        self.files.values().any(|open| open.truncated.load(Relaxed))
    }

    /// With `backups`, a named file that has rotated brings the backups made of it since the first scan:
    /// they hold whatever was written between our last read and the rotation.
    pub fn scan(&mut self, backups: bool) -> Scan {
        let mut scan = Scan::default();
        let began = SystemTime::now();
        let mut rotated = Vec::new();
        for (file, open) in self
            .files
            .extract_if(|_, open| open.truncated.load(Relaxed))
            .collect::<Vec<_>>()
        {
            rotated.extend((!open.unsolicited).then(|| open.path.clone()));
            scan.streams
                .push(self.start(file, open.path, open.unsolicited));
        }
        for path in std::mem::take(&mut self.paths) {
            let kind = fs::metadata(&path).map(|metadata| metadata.file_type());
            if path == Path::new("-")
                || kind
                    .as_ref()
                    .is_ok_and(|kind| !kind.is_dir() && !kind.is_file())
            {
                match self.pipe(&path) {
                    Ok(stream) => scan.streams.push(stream),
                    Err(error) => scan.unreadable.push((path, error)),
                }
                continue;
            }
            let found = if kind.is_ok_and(|kind| kind.is_dir()) {
                self.walk(&path, &mut scan)
            } else {
                self.watch(folder_of(&path));
                self.open(&path, false).map(|stream| {
                    rotated.extend(stream.is_some().then(|| path.clone()));
                    scan.streams.extend(stream);
                })
            };
            scan.unreadable
                .extend(found.err().map(|error| (path.clone(), error)));
            self.paths.push(path);
        }
        if let Some(since) = self.first_scan.filter(|_| backups) {
            for backup in rotated.iter().flat_map(|path| backups_of(path, since)) {
                scan.streams.extend(self.open(&backup, true).ok().flatten());
            }
        }
        self.first_scan.get_or_insert(began);
        scan
    }

    fn watch(&mut self, folder: &Path) {
        if let Some((_, watch)) = &mut self.live {
            watch.add(folder);
        }
    }

    fn walk(&mut self, folder: &Path, scan: &mut Scan) -> io::Result<()> {
        fs::read_dir(folder)?;
        let is_visible = |entry: &walkdir::DirEntry| {
            entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
        };
        for entry in WalkDir::new(folder)
            .sort_by_file_name()
            .into_iter()
            .filter_entry(is_visible)
        {
            match entry {
                Ok(entry) if entry.file_type().is_dir() => self.watch(entry.path()),
                Ok(entry) if entry.path().is_file() => match self.open(entry.path(), true) {
                    Ok(stream) => scan.streams.extend(stream),
                    Err(error) => scan.passed_over.push((entry.into_path(), error)),
                },
                Ok(_) => {}
                Err(error) => scan
                    .passed_over
                    .push((error.path().unwrap_or(folder).to_owned(), error.into())),
            }
        }
        Ok(())
    }

    /// A stream, unless the file is being read already.
    fn open(&mut self, path: &Path, unsolicited: bool) -> io::Result<Option<Stream>> {
        let file = Arc::new(Handle::from_path(path)?);
        Ok((!self.files.contains_key(&file))
            .then(|| self.start(file, path.to_owned(), unsolicited)))
    }

    fn start(&mut self, file: Arc<Handle>, path: PathBuf, unsolicited: bool) -> Stream {
        let size = file
            .as_file()
            .metadata()
            .map_or(0, |metadata| metadata.len());
        self.store.bytes_found.fetch_add(size, Relaxed);
        let truncated = Arc::new(AtomicBool::new(false));
        let tail = Tail::new(
            file.clone(),
            self.store.clone(),
            self.live.is_some().then(|| truncated.clone()),
        );
        let segment = self
            .store
            .add(path.display().to_string(), Some(file.clone()));
        self.files.insert(
            file,
            Open {
                path,
                unsolicited,
                truncated,
            },
        );
        let on_disk = match (&self.live, self.first_scan) {
            (None, _) => u64::MAX,
            (Some(_), None) => size,
            (Some(_), Some(_)) => 0,
        };
        Stream {
            segment,
            reader: Box::new(tail),
            on_disk,
            unsolicited,
        }
    }

    fn pipe(&self, path: &Path) -> io::Result<Stream> {
        let named = (path != Path::new("-")).then(|| path.to_owned());
        let label = named
            .as_ref()
            .map_or("stdin".into(), |path| path.display().to_string());
        let open = move || -> io::Result<Box<dyn Read + Send>> {
            Ok(match named {
                Some(path) => Box::new(File::open(path)?),
                None => Box::new(io::stdin()),
            })
        };
        let reader = match &self.live {
            Some((waker, _)) => Box::new(Pipe::spawn(open, waker.clone())),
            None => open()?,
        };
        Ok(Stream {
            segment: self.store.add(label, None),
            reader,
            on_disk: 0,
            unsolicited: false,
        })
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent()
        .filter(|parent| !parent.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}

fn backups_of(path: &Path, since: SystemTime) -> Vec<PathBuf> {
    // File times come from a coarser clock than ours.
    let since = since - std::time::Duration::from_millis(20);
    let entries = fs::read_dir(folder_of(path))
        .into_iter()
        .flatten()
        .flatten();
    let recent = entries.filter(|entry| {
        entry
            .metadata()
            .and_then(|found| found.modified())
            .is_ok_and(|time| time >= since)
    });
    recent
        .map(|entry| entry.path())
        .filter(|other| is_backup_name(path, other) && other.is_file())
        .collect()
}

/// logrotate's `traces.jsonl.1` or `traces.jsonl-20260102`, or the Collector's `traces-2026-01-02T15-04-05.000-size.jsonl`.
fn is_backup_name(path: &Path, other: &Path) -> bool {
    let text =
        |part: Option<&std::ffi::OsStr>| part.unwrap_or_default().to_string_lossy().into_owned();
    let (name, stem, other) = (
        text(path.file_name()),
        text(path.file_stem()),
        text(other.file_name()),
    );
    let digits_after = |prefix: &str| {
        let rest = other
            .strip_prefix(prefix)
            .and_then(|rest| rest.strip_prefix(['.', '-', '_']))
            .unwrap_or_default();
        rest.chars()
            .take_while(|c| c.is_ascii_digit() || matches!(c, '-' | 'T'))
            .filter(char::is_ascii_digit)
            .count()
    };
    digits_after(&name) > 0 || digits_after(&stem) >= 14
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn backups_are_told_from_neighbours() {
        let is_backup =
            |other: &str| is_backup_name(Path::new("out/traces.jsonl"), Path::new(other));
        assert!(is_backup("traces.jsonl.1") && is_backup("traces.jsonl-20260102.gz"));
        assert!(is_backup("traces-2026-01-02T15-04-05.000-size.jsonl"));
        assert!(
            !is_backup("traces-2.jsonl")
                && !is_backup("traces-staging.jsonl")
                && !is_backup("traces.jsonl")
        );
    }
}
