//! Turns the paths that the user named into streams, again and again as files appear, rotate and restart.
//! After the first scan, each looks only at the paths that a notification or the poll names.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use foldhash::HashMap;

use super::file::{FileId, Stamp};
use super::files::{Files, SeenFile};
use super::pipe::{self, Pipe};
use super::poll_schedule::PollSchedule;
use super::store::Whereabouts;
use super::watch::PathWatch;
use super::{FileFilter, InputWaker, Scan, SegmentId, Store, Stream, Unread, backup};

/// File times come from a coarser clock than ours.
const CLOCK_SLACK: Duration = Duration::from_millis(20);
/// So many of the named paths are looked at in every poll.
const NAMED_POLLED: usize = 16;

/// What a path was when it was last looked at.
#[derive(Clone, PartialEq, Eq)]
enum PathState {
    /// Not looked at yet, or a second way into a folder that is read already.
    Blank,
    File(FileId, Stamp),
    /// With no stamp, it is to be listed again.
    Folder(FileId, Option<Stamp>),
    Pipe,
    Unread(Unread),
}

struct KnownPath {
    state: PathState,
    is_named: bool,
}

/// Why a path is looked at.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reason {
    Notified,
    /// A file with the same stamp as before is then left alone.
    Polled,
}

pub struct Follower {
    store: Arc<Store>,
    named: Vec<PathBuf>,
    filter: Option<FileFilter>,
    reads_backups: bool,
    /// By the bytes of the path, so that all that is in a folder lies together.
    entries: BTreeMap<OsString, KnownPath>,
    /// The path that each folder is read under. Links can lead to one twice, or in a circle.
    folders: HashMap<FileId, PathBuf>,
    /// The folders of the named paths, where backups appear.
    homes: HashMap<PathBuf, Option<Stamp>>,
    /// Those of them where a named file has gone or was replaced in this scan.
    rotated: BTreeSet<PathBuf>,
    files: Files,
    pipes: Vec<SegmentId>,
    /// Absent when each file is read once, to its present end.
    watch: Option<PathWatch>,
    poll_schedule: PollSchedule,
    first_scan: Option<SystemTime>,
    /// The paths that this scan has yet to look at, the next one last.
    agenda: Vec<PathBuf>,
    scan: Scan,
}

impl Follower {
    /// With a waker the paths are followed; `-` is standard input.
    pub fn new(paths: &[PathBuf], store: Arc<Store>, waker: Option<InputWaker>) -> Self {
        Self {
            files: Files::new(store.clone()),
            store,
            named: paths
                .iter()
                .map(|path| path.components().collect())
                .collect(),
            filter: None,
            reads_backups: false,
            entries: BTreeMap::new(),
            folders: HashMap::default(),
            homes: HashMap::default(),
            rotated: BTreeSet::new(),
            pipes: Vec::new(),
            watch: match waker {
                Some(waker) if !paths.is_empty() => Some(PathWatch::new(waker)),
                _ => None,
            },
            poll_schedule: PollSchedule::default(),
            first_scan: None,
            agenda: Vec::new(),
            scan: Scan::default(),
        }
    }

    /// Also reads the backups that are made of a named file from now on: they hold whatever was written between
    /// our last read and the rotation.
    pub fn with_backups(self) -> Self {
        Self {
            reads_backups: true,
            ..self
        }
    }

    pub fn with_filter(self, filter: Option<FileFilter>) -> Self {
        Self { filter, ..self }
    }

    /// Whether any path is a file or folder, of which there may always be more.
    pub fn expects_files(&self) -> bool {
        self.entries.len() > self.pipes.len()
    }

    /// Has the next scan start a file again if it has grown, for a reader that cannot go on where it stopped.
    /// Returns whether it has.
    pub fn restart_if_grown(&mut self, segment: SegmentId) -> bool {
        let Some(path) = self.store.break_if_grown(segment) else {
            return false;
        };
        self.agenda.push(path);
        if let Some(watch) = &self.watch {
            watch.waker().wake();
        }
        true
    }

    /// The first scan looks at everything. A later one looks at what was notified, and with `polls` at a few more.
    pub fn scan(&mut self, polls: bool) -> Scan {
        match &mut self.watch {
            Some(watch) if self.first_scan.is_some() => {
                let hints = watch.take();
                self.look_at(hints.paths, Reason::Notified);
                if hints.has_overflowed {
                    let all: Vec<_> = self.entries.keys().map(PathBuf::from).collect();
                    self.poll(all);
                } else if polls {
                    self.poll_some();
                }
            }
            _ => self.look_at_all(),
        }
        // A renamed file must be found before the scan ends, or it would count as deleted.
        while let Some(home) = self.rotated.pop_first() {
            self.list(&home).ok();
            self.look_at([], Reason::Polled);
        }
        self.files.settle(&mut self.scan);
        self.scan.touched.extend(&self.pipes);
        std::mem::take(&mut self.scan)
    }

    fn look_at_all(&mut self) {
        let began = SystemTime::now();
        for path in self.named.clone() {
            self.enter(&path, true);
            if let Some(watch) = &mut self.watch
                && !pipe::is_stdin(&path)
                && self.homes.insert(home_of(&path).into(), None).is_none()
            {
                watch.add_folder(home_of(&path));
            }
        }
        self.look_at(self.named.clone(), Reason::Polled);
        self.first_scan = Some(began);
    }

    fn poll_some(&mut self) {
        let mut always = self.poll_schedule.active();
        always.extend(self.named.iter().take(NAMED_POLLED).cloned());
        self.poll(always);

        let found = |scan: &Scan| scan.streams.len() + scan.touched.len();
        let before = found(&self.scan);
        let due = self.poll_schedule.sweep(&self.entries);
        self.poll(due);
        if found(&self.scan) > before {
            self.poll_schedule.speed_up();
        }
    }

    fn poll(&mut self, paths: Vec<PathBuf>) {
        let mut homes: Vec<PathBuf> = paths.iter().map(|path| home_of(path).into()).collect();
        homes.dedup();
        for home in homes {
            self.poll_home(&home);
        }
        self.look_at(paths, Reason::Polled);
    }

    fn poll_home(&mut self, home: &Path) {
        let Some(known) = self.homes.get_mut(home) else {
            return;
        };
        let stamp = home
            .join(".")
            .metadata()
            .ok()
            .map(|found| Stamp::of(&found));
        if stamp == *known {
            return;
        }
        *known = stamp.filter(|stamp| stamp.is_settled());
        // It may be a new folder of the same name.
        if let Some(watch) = &mut self.watch {
            watch.add_folder(home);
        }
        self.list(home).ok();
    }

    fn look_at(&mut self, paths: impl IntoIterator<Item = PathBuf>, reason: Reason) {
        let earlier = std::mem::take(&mut self.agenda);
        for path in paths.into_iter().chain(earlier) {
            self.agenda.push(path);
            while let Some(path) = self.agenda.pop() {
                if self.entries.contains_key(path.as_os_str()) || self.admit(&path) {
                    self.look(&path, reason);
                }
            }
        }
    }

    /// Puts what is new in a folder on the agenda, by name.
    fn list(&mut self, folder: &Path) -> io::Result<()> {
        let mut new = Vec::new();
        for found in fs::read_dir(folder.join("."))? {
            let path = folder.join(found?.file_name());
            if !self.entries.contains_key(path.as_os_str()) {
                new.push(path);
            }
        }
        new.sort_unstable_by(|a, b| b.as_os_str().cmp(a.as_os_str()));
        self.agenda.append(&mut new);
        Ok(())
    }

    /// Makes an entry for a new path, if it is in a folder that is read or is a backup.
    fn admit(&mut self, path: &Path) -> bool {
        let home = self.entries.get(home_of(path).as_os_str());
        let is_in_folder = home.is_some_and(|home| matches!(home.state, PathState::Folder(..)));
        let is_wanted = if is_in_folder {
            self.filter
                .is_none_or(|accepts| accepts(path) || path.is_dir())
        } else {
            self.is_backup(path)
        };
        if is_wanted {
            self.enter(path, false);
        }
        is_wanted
    }

    fn is_backup(&self, path: &Path) -> bool {
        let is_named = |original: &PathBuf| {
            let entry = self.entries.get(original.as_os_str());
            entry.is_some_and(|entry| entry.is_named)
        };
        let has_backup_name = backup::originals(path).iter().any(is_named);
        if !has_backup_name && !self.files.has_nameless() {
            return false;
        }
        let Ok(metadata) = path.metadata() else {
            return false;
        };
        // A renamed file is known by its identity, whatever it is called now.
        let is_renamed = FileId::at(path, &metadata).is_ok_and(|id| self.files.is_tracked(id));
        let is_new = metadata.is_file() && !self.is_from_before(Stamp::of(&metadata));
        is_renamed || self.reads_backups && has_backup_name && is_new
    }

    /// Whether a file was last written before we came.
    fn is_from_before(&self, stamp: Stamp) -> bool {
        self.first_scan
            .is_none_or(|start| stamp.modified < start - CLOCK_SLACK)
    }

    fn enter(&mut self, path: &Path, is_named: bool) {
        let state = PathState::Blank;
        self.entries
            .insert(path.into(), KnownPath { state, is_named });
    }

    fn look(&mut self, path: &Path, reason: Reason) {
        let KnownPath { state, is_named } = &self.entries[path.as_os_str()];
        let (before, is_named) = (state.clone(), *is_named);
        if before == PathState::Pipe {
            return;
        }
        let Err(error) = self.examine(path, &before, is_named, reason) else {
            return;
        };
        let cause = error.to_string();
        let unread = match error.kind() {
            ErrorKind::NotFound if is_named => Unread::Missing(cause),
            ErrorKind::NotFound if path.is_symlink() => Unread::Failed {
                cause: "it is a link to nothing".into(),
                is_named,
            },
            ErrorKind::NotFound => return self.forget(path),
            _ => Unread::Failed { cause, is_named },
        };
        self.set(path, PathState::Unread(unread));
    }

    fn examine(
        &mut self,
        path: &Path,
        before: &PathState,
        is_named: bool,
        reason: Reason,
    ) -> io::Result<()> {
        if is_named && pipe::is_stdin(path) {
            return self.open_pipe(path);
        }
        let mut metadata = path.symlink_metadata()?;
        let name = path.file_name().unwrap_or_default();
        if !is_named && name.as_encoded_bytes().starts_with(b".") {
            self.set(path, PathState::Unread(Unread::Ignored("it is hidden")));
            return Ok(());
        }
        let is_link = metadata.is_symlink();
        if is_link {
            metadata = path.metadata()?;
        }
        if metadata.is_dir() {
            self.see_folder(path, &metadata, before)
        } else if metadata.is_file() {
            let id = FileId::at(path, &metadata)?;
            let is_new = !matches!(before, PathState::File(known, _) if *known == id);
            if is_link
                && is_new
                && let Some(watch) = &mut self.watch
            {
                watch.add_link(path);
            }
            let stamp = Stamp::of(&metadata);
            if reason == Reason::Notified || *before != PathState::File(id, stamp) {
                self.see_file(path, id, stamp, before, is_named);
            }
            Ok(())
        } else if is_named {
            self.open_pipe(path)
        } else {
            let unread = Unread::Ignored("it is a pipe, socket or device");
            self.set(path, PathState::Unread(unread));
            Ok(())
        }
    }

    fn see_file(
        &mut self,
        path: &Path,
        id: FileId,
        stamp: Stamp,
        before: &PathState,
        is_named: bool,
    ) {
        self.set(path, PathState::File(id, stamp));
        let replaced = match before {
            PathState::File(old, _) if *old != id => Some(*old),
            _ => None,
        };
        let seen = SeenFile {
            path,
            id,
            size: stamp.size,
            is_named,
            is_backlog: self.is_from_before(stamp),
        };
        self.files.see(seen, replaced, &mut self.scan);
        if self.first_scan.is_some() {
            self.poll_schedule.note_change(path);
        }
    }

    fn see_folder(
        &mut self,
        path: &Path,
        metadata: &Metadata,
        before: &PathState,
    ) -> io::Result<()> {
        let (id, stamp) = (FileId::at(path, metadata)?, Stamp::of(metadata));
        if *before == PathState::Folder(id, Some(stamp)) {
            return Ok(());
        }
        let other = self.folders.get(&id).filter(|other| *other != path);
        if other.is_some_and(|other| FileId::named(other) == Some(id)) {
            self.set(path, PathState::Blank);
            return Ok(());
        }
        let settled = stamp.is_settled().then_some(stamp);
        self.set(path, PathState::Folder(id, settled));
        self.folders.insert(id, path.into());
        // Before it is listed, so that no file falls between the two. A new folder may have an old one's identity.
        if let Some(watch) = &mut self.watch {
            watch.add_folder(path);
        }
        self.list(path)
    }

    fn open_pipe(&mut self, path: &Path) -> io::Result<()> {
        let reader = match &self.watch {
            Some(watch) => Box::new(Pipe::spawn(path, watch.waker())?),
            None => pipe::open(path)?,
        };
        let label = if pipe::is_stdin(path) {
            "stdin".into()
        } else {
            path.display().to_string()
        };
        let segment = self.store.add(label, Whereabouts::Nowhere);
        self.set(path, PathState::Pipe);
        self.pipes.push(segment);
        self.scan.streams.push(Stream {
            segment,
            pipe: Some(reader),
            backlog: 0,
            is_named: true,
        });
        Ok(())
    }

    fn forget(&mut self, path: &Path) {
        self.set(path, PathState::Blank);
        self.entries.remove(path.as_os_str());
    }

    /// Records what a path is now, and lets go of what it was.
    fn set(&mut self, path: &Path, state: PathState) {
        let Some(entry) = self.entries.get_mut(path.as_os_str()) else {
            return;
        };
        let is_named = entry.is_named;
        let before = std::mem::replace(&mut entry.state, state.clone());
        match (&before, &state) {
            (PathState::File(old, _), PathState::File(new, _))
            | (PathState::Folder(old, _), PathState::Folder(new, _))
                if old == new => {}
            (PathState::File(old, _), _) => {
                self.files.unname(*old, path);
                if is_named {
                    self.rotated.insert(home_of(path).into());
                }
            }
            (PathState::Folder(old, _), _) => self.leave_folder(*old, path),
            _ => {}
        }
        match (before, state) {
            (before, state) if before == state => {}
            (_, PathState::Unread(unread)) => self.scan.unread.push((path.into(), Some(unread))),
            (PathState::Unread(_), _) => self.scan.unread.push((path.into(), None)),
            _ => {}
        }
    }

    /// Has all that was in a folder looked at again.
    fn leave_folder(&mut self, id: FileId, path: &Path) {
        if self.folders.get(&id).is_some_and(|known| known == path) {
            self.folders.remove(&id);
        }
        let prefix = path.join("").into_os_string();
        let is_inside = |inner: &&OsString| {
            inner
                .as_encoded_bytes()
                .starts_with(prefix.as_encoded_bytes())
        };
        let from_there = self.entries.range::<OsString, _>(&prefix..);
        let inside = from_there.map(|(inner, _)| inner).take_while(is_inside);
        self.agenda.extend(inside.map(PathBuf::from));
    }
}

/// The folder that holds a path; empty for a bare name.
fn home_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}
