//! Learns from the system which paths have changed. That is a hint only: a slow poll runs behind it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender};
use foldhash::HashMap;
use notify::{Config, Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use parking_lot::Mutex;

/// With more changed paths than this waiting, it is cheaper to look at everything.
const HINT_LIMIT: usize = 1 << 16;

/// Those of all watches in this process.
static INBOXES: Mutex<Vec<Weak<Inbox>>> = Mutex::new(Vec::new());

/// Tells this process's followers of a write of its own. macOS reports none while the file stays open.
pub fn announce_write(real_path: &Path) {
    for inbox in INBOXES.lock().iter().filter_map(Weak::upgrade) {
        inbox.add([real_path.to_owned()]);
    }
}

/// Ends the sleep of whoever waits for input.
#[derive(Clone)]
pub struct InputWaker {
    sender: Sender<()>,
    receiver: Receiver<()>,
}

impl Default for InputWaker {
    fn default() -> Self {
        let (sender, receiver) = crossbeam_channel::bounded(1);
        Self { sender, receiver }
    }
}

impl InputWaker {
    pub fn wake(&self) {
        self.sender.try_send(()).ok();
    }

    pub fn sleep(&self, longest: Duration) {
        self.receiver.recv_timeout(longest).ok();
    }
}

#[derive(Default)]
pub struct Hints {
    pub paths: BTreeSet<PathBuf>,
    /// Some were lost, so anything may have changed.
    pub has_overflowed: bool,
}

struct Inbox {
    hints: Mutex<Hints>,
    waker: InputWaker,
}

impl Inbox {
    fn add(&self, paths: impl IntoIterator<Item = PathBuf>) {
        let mut hints = self.hints.lock();
        if hints.paths.len() < HINT_LIMIT {
            hints.paths.extend(paths);
        } else {
            hints.has_overflowed = true;
        }
        self.waker.wake();
    }

    fn receive(&self, event: notify::Result<Event>) {
        let Ok(event) = event else { return };
        self.hints.lock().has_overflowed |= event.need_rescan();
        self.add(event.paths);
    }
}

/// Watches folders, since a watch on a file would not see it being created or replaced.
pub struct PathWatch {
    watcher: Option<RecommendedWatcher>,
    inbox: Arc<Inbox>,
    /// The system speaks of real paths. These are our names for the watched folders and for the targets of links.
    names: HashMap<PathBuf, BTreeSet<PathBuf>>,
}

impl PathWatch {
    pub fn new(waker: InputWaker) -> Self {
        let inbox = Arc::new(Inbox {
            hints: Mutex::default(),
            waker,
        });
        let mut inboxes = INBOXES.lock();
        inboxes.retain(|inbox| inbox.strong_count() > 0);
        inboxes.push(Arc::downgrade(&inbox));
        let own_inbox = inbox.clone();
        // Our own opens and reads would be events too.
        let config = Config::default().with_event_kinds(EventKindMask::CORE);
        Self {
            watcher: RecommendedWatcher::new(move |event| own_inbox.receive(event), config).ok(),
            inbox,
            names: HashMap::default(),
        }
    }

    pub fn waker(&self) -> InputWaker {
        self.inbox.waker.clone()
    }

    pub fn add_folder(&mut self, folder: &Path) {
        if let Ok(real) = folder.join(".").canonicalize() {
            self.subscribe(&real);
            self.names.entry(real).or_default().insert(folder.into());
        }
    }

    /// Writes to the target of a link are reported in the target's folder.
    pub fn add_link(&mut self, link: &Path) {
        if let Ok(real) = link.canonicalize() {
            self.subscribe(real.parent().unwrap_or(&real));
            self.names.entry(real).or_default().insert(link.into());
        }
    }

    fn subscribe(&mut self, real_folder: &Path) {
        if let Some(watcher) = &mut self.watcher
            && let Err(error) = watcher.watch(real_folder, RecursiveMode::NonRecursive)
        {
            tracing::debug!(?real_folder, %error, "cannot watch, so it is only polled");
        }
    }

    /// What has changed since the last call, under our names.
    pub fn take(&mut self) -> Hints {
        let real = std::mem::take(&mut *self.inbox.hints.lock());
        let names_of = |path: &Path| self.names.get(path).into_iter().flatten();
        let mut paths = BTreeSet::new();
        for path in &real.paths {
            paths.extend(names_of(path).cloned());
            if let (Some(folder), Some(name)) = (path.parent(), path.file_name()) {
                paths.extend(names_of(folder).map(|folder| folder.join(name)));
            }
        }
        Hints { paths, ..real }
    }
}
