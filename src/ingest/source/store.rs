//! Finds the bytes of a record again, in its file or in a private copy, and proves that they are the same.

use std::fmt;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use anyhow::bail;
use parking_lot::{Mutex, RwLock};
use same_file::Handle;

use super::file::{FileId, fill_at};
use super::handles::Handles;
use super::ring::{Backing, Ring};
use super::tail::ReadMark;
use super::{Locator, SegmentId};
use crate::base::units;

/// The most that the spool holds. Past it figures stay right, but the oldest records cannot be read back.
pub const SPOOL_LIMIT: u64 = 8 << 30;
/// So much of what was last appended to followed files stays in memory, for a program that starts its file afresh.
const RECENT_LIMIT: u64 = 4 << 20;

/// A record's bytes are no longer where they were read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gone;

impl fmt::Display for Gone {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(
            "its record is gone: the file was truncated or removed after it was read, or the spool had no room",
        )
    }
}

impl std::error::Error for Gone {}

/// Appends the composed record with an index to the bytes, from other records that it reads from the store.
pub type Composer = Box<dyn Fn(&Store, u32, &mut Vec<u8>) -> Result<(), Gone> + Send + Sync>;

/// How to get at the file of a segment.
#[derive(Clone)]
pub(super) enum Whereabouts {
    At(PathBuf, FileId),
    /// It has no name that we know, so it cannot be opened again.
    Held(Arc<File>),
    Nowhere,
}

pub(super) struct Segment {
    label: Box<str>,
    is_pipe: bool,
    /// Its offsets are not those of a file, so that only the spool has its bytes.
    is_spooled: AtomicBool,
    place: Mutex<Whereabouts>,
    pub progress: Mutex<ReadMark>,
}

/// How often a record was asked for in vain, and the segment of the last.
#[derive(Clone, Copy)]
struct Losses {
    count: u64,
    latest: SegmentId,
}

/// Every segment read so far, with the copies of bytes that may not be there again.
pub struct Store {
    segments: boxcar::Vec<Segment>,
    handles: Mutex<Handles>,
    spool: RwLock<Ring>,
    recent: RwLock<Ring>,
    composer: OnceLock<Composer>,
    losses: Mutex<Option<Losses>>,
    pub(super) bytes_found: AtomicU64,
    pub(super) bytes_read: AtomicU64,
}

impl Default for Store {
    fn default() -> Self {
        Self::new(SPOOL_LIMIT)
    }
}

impl Store {
    pub fn new(spool_limit: u64) -> Self {
        Self {
            segments: boxcar::Vec::new(),
            handles: Mutex::default(),
            spool: RwLock::new(Ring::new(Backing::TemporaryFile(None), spool_limit)),
            recent: RwLock::new(Ring::new(Backing::Memory(Vec::new()), RECENT_LIMIT)),
            composer: OnceLock::new(),
            losses: Mutex::default(),
            bytes_found: AtomicU64::new(0),
            bytes_read: AtomicU64::new(0),
        }
    }

    /// A pipe is the one kind of segment that starts nowhere.
    pub(super) fn add(&self, label: String, place: Whereabouts) -> SegmentId {
        let index = self.segments.push(Segment {
            label: label.into(),
            is_pipe: matches!(place, Whereabouts::Nowhere),
            is_spooled: AtomicBool::new(false),
            place: Mutex::new(place),
            progress: Mutex::default(),
        });
        SegmentId(index as u32)
    }

    pub(super) fn segment(&self, id: SegmentId) -> &Segment {
        &self.segments[id.0 as usize]
    }

    /// The path that a segment was opened under.
    pub fn label(&self, id: SegmentId) -> &str {
        &self.segment(id).label
    }

    pub fn is_pipe(&self, id: SegmentId) -> bool {
        self.segment(id).is_pipe
    }

    /// Whether a path names a file that was read, under that name or another.
    pub fn has_read(&self, path: &Path) -> bool {
        let Some(id) = FileId::named(path) else {
            return false;
        };
        let is_stdin =
            Handle::stdin().is_ok_and(|stdin| FileId::of(stdin.as_file()).ok() == Some(id));
        self.segments.iter().any(|(_, segment)| {
            let is_its_file = matches!(*segment.place.lock(), Whereabouts::At(_, own) if own == id);
            is_its_file || segment.is_pipe && is_stdin
        })
    }

    /// Bytes read from files, and how many the files held when they were found.
    pub fn progress(&self) -> (u64, u64) {
        (
            self.bytes_read.load(Relaxed),
            self.bytes_found.load(Relaxed),
        )
    }

    /// Fails with `NotFound` if the file is no longer where it was last seen.
    pub(super) fn open(&self, id: SegmentId) -> io::Result<Arc<File>> {
        if let Some(file) = self.handles.lock().get(id) {
            return Ok(file);
        }
        let moved = || io::Error::new(ErrorKind::NotFound, "it was moved or removed meanwhile");
        // The lock is held to the end, so that the handle of a former place never joins the open ones.
        match &*self.segment(id).place.lock() {
            Whereabouts::At(path, identity) => {
                let file = Arc::new(File::open(path)?);
                if FileId::of(&file)? != *identity {
                    return Err(moved());
                }
                self.handles.lock().insert(id, file.clone());
                Ok(file)
            }
            Whereabouts::Held(file) => Ok(file.clone()),
            Whereabouts::Nowhere => Err(moved()),
        }
    }

    /// Also closes the file. A `Held` place keeps it open by itself.
    pub(super) fn relocate(&self, id: SegmentId, place: Whereabouts) {
        let mut known = self.segment(id).place.lock();
        *known = place;
        self.handles.lock().remove(id);
    }

    /// Notes another name of the same file, which stays open if it is.
    pub(super) fn rename(&self, id: SegmentId, path: &Path, identity: FileId) {
        *self.segment(id).place.lock() = Whereabouts::At(path.into(), identity);
    }

    /// Ends a segment whose file has unread bytes, and returns that file's path.
    pub(super) fn break_if_grown(&self, id: SegmentId) -> Option<PathBuf> {
        let size = self.open(id).ok()?.metadata().ok()?.len();
        let segment = self.segment(id);
        let mut progress = segment.progress.lock();
        match &*segment.place.lock() {
            Whereabouts::At(path, _) if size > progress.length => {
                progress.is_broken = true;
                Some(path.clone())
            }
            _ => None,
        }
    }

    /// Copies bytes that cannot be read again to the spool.
    pub fn keep(&self, id: SegmentId, offset: u64, bytes: &[u8]) {
        self.segment(id).is_spooled.store(true, Relaxed);
        self.spool.write().keep(id.position(offset), bytes);
    }

    /// Holds on for a while to bytes that were just appended to a file.
    pub fn remember(&self, id: SegmentId, offset: u64, bytes: &[u8]) {
        self.recent.write().keep(id.position(offset), bytes);
    }

    /// Only the first one counts.
    pub fn set_composer(&self, composer: Composer) {
        self.composer.get_or_init(|| composer);
    }

    fn compose(&self, locator: Locator, bytes: &mut Vec<u8>) -> Result<(), Gone> {
        let composer = self.composer.get().ok_or(Gone)?;
        composer(self, locator.offset() as u32, bytes)
    }

    /// Fills `bytes` with the record at `locator`.
    pub fn read(&self, locator: Locator, bytes: &mut Vec<u8>) -> Result<(), Gone> {
        if locator.is_composed() {
            bytes.clear();
            return self.compose(locator, bytes);
        }
        bytes.resize(locator.length(), 0);
        self.read_record(locator, bytes)
    }

    /// Fills `bytes` with many records, with one read for those that lie close together. Returns where each is.
    pub fn read_all(
        &self,
        locators: &[Locator],
        bytes: &mut Vec<u8>,
    ) -> Vec<Result<Range<usize>, Gone>> {
        /// Reading this much in vain costs less than another call.
        const GAP: u64 = 2048;
        let numbered = locators.iter().copied().zip(0..);
        let (composed, mut order): (Vec<_>, Vec<_>) =
            numbered.partition(|(locator, _)| locator.is_composed());
        order.sort_unstable_by_key(|(locator, _)| locator.position);
        let mut places = vec![Err(Gone); locators.len()];
        let mut filled = 0;
        for run in order.chunk_by(|(a, _), (b, _)| b.position <= a.end() + GAP) {
            let (first, _) = run[0];
            let ends = run.iter().map(|(locator, _)| locator.end());
            let base = filled;
            filled += (ends.max().unwrap_or(0) - first.position) as usize;
            bytes.resize(bytes.len().max(filled), 0);
            let is_read = self.fill(&mut bytes[base..filled], first);
            for &(locator, at) in run {
                let start = base + (locator.position - first.position) as usize;
                let place = start..start + locator.length();
                let own = &mut bytes[place.clone()];
                if is_read && locator.is_of(own) || self.read_record(locator, own).is_ok() {
                    places[at] = Ok(place);
                }
            }
        }
        for (locator, at) in composed {
            bytes.truncate(filled);
            if self.compose(locator, bytes).is_ok() {
                places[at] = Ok(filled..bytes.len());
                filled = bytes.len();
            }
        }
        places
    }

    fn read_record(&self, locator: Locator, bytes: &mut [u8]) -> Result<(), Gone> {
        if self.fill(bytes, locator) && locator.is_of(bytes) {
            return Ok(());
        }
        if self.recent.read().fill(bytes, locator.position) {
            return Ok(());
        }
        let mut losses = self.losses.lock();
        *losses = Some(Losses {
            count: losses.map_or(0, |losses| losses.count) + 1,
            latest: locator.segment(),
        });
        Err(Gone)
    }

    /// Whether there were enough bytes, from where a record starts. They may be others than before.
    fn fill(&self, bytes: &mut [u8], from: Locator) -> bool {
        if self.segment(from.segment()).is_spooled.load(Relaxed) {
            return self.spool.read().fill(bytes, from.position);
        }
        self.open(from.segment())
            .is_ok_and(|file| fill_at(&file, bytes, from.offset()))
    }

    /// How often a record has turned out to be gone.
    pub fn losses(&self) -> u64 {
        self.losses.lock().map_or(0, |losses| losses.count)
    }

    /// Fails with the cause if a record was gone since [`Store::losses`] gave `before`: the answer is then short.
    pub fn ensure_no_loss_since(&self, before: u64) -> anyhow::Result<()> {
        let id = match *self.losses.lock() {
            Some(Losses { count, latest }) if count > before => latest,
            _ => return Ok(()),
        };
        let spool = self.spool.read();
        let cause = match &spool.failure {
            _ if !self.segment(id).is_spooled.load(Relaxed) => {
                "it was truncated, rewritten or removed after it was read".to_owned()
            }
            Some(error) => format!(
                "its copy in {} could not be written ({error}); set TMPDIR to a folder with room",
                std::env::temp_dir().display()
            ),
            None => format!(
                "the spool holds only the last {} of pipes and packed files; read it from a plain file",
                units::bytes(spool.capacity)
            ),
        };
        bail!(
            "records of {} are gone, so the answer would be incomplete: {cause}",
            self.label(id)
        )
    }
}
