//! Sleeps until an input may have changed. Notifications are a hint only: a slow poll runs behind them.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender};
use notify::{RecommendedWatcher, RecursiveMode, Watcher};

const POLL: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Waker {
    sender: Sender<()>,
    receiver: Receiver<()>,
}

impl Default for Waker {
    fn default() -> Self {
        let (sender, receiver) = crossbeam_channel::bounded(1);
        Self { sender, receiver }
    }
}

impl Waker {
    pub fn wake(&self) {
        self.sender.try_send(()).ok();
    }

    /// Returns whether it was woken, as opposed to the poll coming due.
    pub fn sleep(&self) -> bool {
        self.receiver.recv_timeout(POLL).is_ok()
    }
}

/// Watches folders, since a watch on a file would not see it being created or replaced.
pub struct FolderWatch {
    watcher: Option<RecommendedWatcher>,
    watched: HashSet<PathBuf>,
}

impl FolderWatch {
    pub fn new(waker: Waker) -> Self {
        let watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            // Our own opens and reads are events too.
            if !event.is_ok_and(|event| event.kind.is_access()) {
                waker.wake();
            }
        });
        Self {
            watcher: watcher.ok(),
            watched: HashSet::new(),
        }
    }

    pub fn add(&mut self, folder: &Path) {
        if !self.watched.contains(folder)
            && self
                .watcher
                .as_mut()
                .is_some_and(|watcher| watcher.watch(folder, RecursiveMode::NonRecursive).is_ok())
        {
            self.watched.insert(folder.to_owned());
        }
    }
}
