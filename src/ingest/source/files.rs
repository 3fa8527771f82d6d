//! The files that are being read, by identity, so that none is read twice for having another name.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use foldhash::HashMap;

use super::departed::Departed;
use super::file::FileId;
use super::store::Whereabouts;
use super::{Scan, SegmentId, Store, Stream};

/// A file as it was just seen under one of its names.
#[derive(Clone, Copy)]
pub struct SeenFile<'p> {
    pub path: &'p Path,
    pub id: FileId,
    pub size: u64,
    pub is_named: bool,
    /// What it holds was there before we came.
    pub is_backlog: bool,
}

struct Tracked {
    segment: SegmentId,
    /// The last is the one that it is opened by.
    names: Vec<PathBuf>,
    is_named: bool,
}

pub struct Files {
    store: Arc<Store>,
    tracked: HashMap<FileId, Tracked>,
    /// Those that have lost their last name in this scan, and may yet get another.
    nameless: Vec<FileId>,
    departed: Departed,
}

impl Files {
    pub fn new(store: Arc<Store>) -> Self {
        Self {
            store,
            tracked: HashMap::default(),
            nameless: Vec::new(),
            departed: Departed::default(),
        }
    }

    pub fn is_tracked(&self, id: FileId) -> bool {
        self.tracked.contains_key(&id)
    }

    /// Whether a file has lost its last name in this scan.
    pub fn has_nameless(&self) -> bool {
        !self.nameless.is_empty()
    }

    /// Starts to read a file, or has it read on. `replaced` is the file that had its name before.
    pub fn see(&mut self, seen: SeenFile<'_>, replaced: Option<FileId>, scan: &mut Scan) {
        if let Some(old) = replaced {
            self.carry_over(old, seen);
        }
        let Some(file) = self.tracked.get_mut(&seen.id) else {
            return self.start(seen, vec![seen.path.into()], scan);
        };
        let segment = file.segment;
        if !file.names.iter().any(|name| name == seen.path) {
            file.names.push(seen.path.into());
            self.departed.remove(seen.id);
            self.store.rename(segment, seen.path, seen.id);
        }
        // One that cannot be opened now is judged when it is read.
        let progress = *self.store.segment(segment).progress.lock();
        let opened = self.store.open(segment);
        if !progress.is_broken && opened.map_or(true, |file| progress.holds_for(&file)) {
            return scan.touched.push(segment);
        }
        tracing::debug!(path = ?seen.path, "truncated or rewritten, so read from its start");
        let names = std::mem::take(&mut file.names);
        // A new file may have been given the identity of a deleted one.
        let is_named = seen.is_named || file.is_named && names.len() > 1;
        self.close(seen.id, scan);
        self.start(SeenFile { is_named, ..seen }, names, scan);
    }

    /// A longer copy that takes a file's place, as rsync makes it, goes on where that one was left.
    fn carry_over(&mut self, old: FileId, seen: SeenFile<'_>) {
        let Some(file) = self.tracked.get(&old) else {
            return;
        };
        if !file.names.is_empty() || self.is_tracked(seen.id) {
            return;
        }
        // While this is held, nothing more is read of the old file.
        let progress = self.store.segment(file.segment).progress.lock();
        let is_longer_copy = (1..seen.size).contains(&progress.length)
            && File::open(seen.path).is_ok_and(|copy| progress.holds_for(&copy));
        if is_longer_copy && let Some(file) = self.tracked.remove(&old) {
            let place = Whereabouts::At(seen.path.into(), seen.id);
            self.store.relocate(file.segment, place);
            self.tracked.insert(seen.id, file);
        }
    }

    fn start(&mut self, seen: SeenFile<'_>, names: Vec<PathBuf>, scan: &mut Scan) {
        let place = Whereabouts::At(seen.path.into(), seen.id);
        let segment = self.store.add(seen.path.display().to_string(), place);
        self.store.bytes_found.fetch_add(seen.size, Relaxed);
        let is_named = seen.is_named;
        if is_named {
            // It may be rotated before its turn comes. A failure is reported then.
            self.store.open(segment).ok();
        }
        let file = Tracked {
            segment,
            names,
            is_named,
        };
        self.tracked.insert(seen.id, file);
        scan.streams.push(Stream {
            segment,
            pipe: None,
            backlog: if seen.is_backlog { seen.size } else { 0 },
            is_named,
        });
    }

    /// A path no longer names this file.
    pub fn unname(&mut self, id: FileId, path: &Path) {
        let Some(file) = self.tracked.get_mut(&id) else {
            return;
        };
        file.names.retain(|name| name != path);
        match file.names.last() {
            Some(other) => self.store.rename(file.segment, other, id),
            None => self.nameless.push(id),
        }
    }

    /// Ends a scan: what has no name by now is held open for a while, or closed.
    pub fn settle(&mut self, scan: &mut Scan) {
        for id in std::mem::take(&mut self.nameless) {
            let Some(file) = self.tracked.get(&id).filter(|file| file.names.is_empty()) else {
                continue;
            };
            match self.store.open(file.segment) {
                Ok(handle) => {
                    let place = Whereabouts::Held(handle.clone());
                    self.store.relocate(file.segment, place);
                    self.departed.add(id, file.segment, handle);
                }
                Err(_) => self.close(id, scan),
            }
        }
        for id in self.departed.review(&self.store, &mut scan.touched) {
            self.close(id, scan);
        }
    }

    fn close(&mut self, id: FileId, scan: &mut Scan) {
        if let Some(Tracked { segment, .. }) = self.tracked.remove(&id) {
            tracing::debug!(file = self.store.label(segment), "closed");
            self.store.segment(segment).progress.lock().is_broken = true;
            self.store.relocate(segment, Whereabouts::Nowhere);
            scan.touched.push(segment);
        }
    }
}
