//! The threads: a parse worker for each core, and one builder that they all send to.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::bail;
use arc_swap::ArcSwap;
use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};
use parking_lot::Mutex;

use super::builder::Builder;
use super::intake::{Intake, Taken};
use super::memory::MemoryGuard;
use super::parse::{Batch, Parser};
use super::{Options, Phase, Snapshot};
use crate::base::now;
use crate::base::units::bytes;
use crate::dialect::Extractor;
use crate::ingest::source::{Store, Waker};

/// More workers than this only wait for the builder.
const WORKER_LIMIT: usize = 12;
/// How often a load shows how far it is.
const PROGRESS: Duration = Duration::from_millis(100);

enum Message {
    /// A job has been taken, so its batch is to come.
    Promised,
    Batch(Batch),
    Taken(Taken),
}

/// Reads the input to its present end. `progress` is called now and then with the state so far.
pub fn load(options: &Options, mut progress: impl FnMut(&Snapshot)) -> anyhow::Result<Snapshot> {
    let mut last = Snapshot::default();
    run(options, None, &Arc::default(), |snapshot| {
        progress(&snapshot);
        last = snapshot;
    });
    if let Phase::OutOfMemory(limit) = last.phase {
        bail!(
            "stopped reading at the memory limit of {}; raise --max-memory, or read less with --since",
            bytes(limit)
        );
    }
    match &last.input.errors[..] {
        [] => Ok(last),
        errors => bail!("{}", errors.join("\n")),
    }
}

/// Follows the input in the background, until it is dropped.
pub struct Engine {
    current: Arc<ArcSwap<Snapshot>>,
    /// Has a message whenever there is a snapshot that has not been looked at.
    pub changes: Receiver<()>,
    stop: Arc<AtomicBool>,
    waker: Waker,
}

impl Engine {
    pub fn follow(options: Options) -> Self {
        let (changed, changes) = crossbeam_channel::bounded(1);
        let engine = Self {
            current: Arc::default(),
            changes,
            stop: Arc::default(),
            waker: Waker::default(),
        };
        let (current, stop, waker) = (
            engine.current.clone(),
            engine.stop.clone(),
            engine.waker.clone(),
        );
        thread::spawn(move || {
            run(&options, Some(waker), &stop, |snapshot| {
                current.store(Arc::new(snapshot));
                changed.try_send(()).ok();
            });
        });
        engine
    }

    /// Never waits.
    pub fn snapshot(&self) -> Arc<Snapshot> {
        self.current.load_full()
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        self.stop.store(true, Relaxed);
        self.waker.wake();
    }
}

fn run(
    options: &Options,
    waker: Option<Waker>,
    stop: &Arc<AtomicBool>,
    publish: impl FnMut(Snapshot),
) {
    let store = Arc::new(Store::default());
    let mut builder = Builder::new(options, store.clone(), waker.is_some());
    let intake = Arc::new(Mutex::new(Intake::new(options, &store, waker)));
    let workers = thread::available_parallelism()
        .map_or(1, usize::from)
        .min(WORKER_LIMIT);
    let (sender, messages) = crossbeam_channel::bounded(8 * workers);
    let prices = options.prices.clone();
    thread::spawn(move || prices.warm_up());
    let extractor = Extractor::new(options.vocabulary.clone());
    for (extractor, sender) in std::iter::repeat_n((extractor, sender), workers) {
        let (intake, store, stop) = (intake.clone(), store.clone(), stop.clone());
        let parser = Parser::new(extractor, options);
        thread::spawn(move || work(parser, &intake, &store, &sender, &stop));
    }
    build(
        &mut builder,
        &messages,
        MemoryGuard::new(options.max_memory),
        publish,
    );
    stop.store(true, Relaxed);
    // It visits every turn, which nobody need wait for.
    thread::spawn(move || drop(builder));
}

/// A worker reads its own chunks, so that it parses them while they are in its core's cache.
fn work(
    mut parser: Parser,
    intake: &Mutex<Intake>,
    store: &Store,
    sender: &Sender<Message>,
    stop: &AtomicBool,
) -> Option<()> {
    loop {
        let mut intake = intake.lock();
        let job = loop {
            match (!stop.load(Relaxed)).then(|| intake.take())? {
                Some(Taken::Job(job)) => break job,
                Some(Taken::Ended) => return sender.send(Message::Taken(Taken::Ended)).ok(),
                Some(taken) => sender.send(Message::Taken(taken)).ok()?,
                None => {}
            }
        };
        sender.send(Message::Promised).ok()?;
        drop(intake);
        sender
            .send(Message::Batch(parser.parse(&job, store)))
            .ok()?;
    }
}

fn build(
    builder: &mut Builder,
    messages: &Receiver<Message>,
    mut memory: MemoryGuard,
    mut publish: impl FnMut(Snapshot),
) {
    let (mut phase, mut promised) = (Phase::Loading, 0usize);
    // What the intake has reached, which holds once every promised batch is here.
    let mut reached = None;
    let (mut published, mut rested) = (Instant::now(), Instant::now());
    loop {
        let until_deadline = builder
            .next_deadline()
            .map(|deadline| Duration::from_nanos(deadline.saturating_sub(now())));
        let wait = match reached {
            Some(_) if promised == 0 => Some(rested.saturating_duration_since(Instant::now())),
            _ => until_deadline.filter(|_| phase == Phase::Following && promised == 0),
        };
        match messages.recv_timeout(wait.unwrap_or(Duration::MAX)) {
            Ok(Message::Promised) => promised += 1,
            Ok(Message::Batch(batch)) => {
                promised -= 1;
                builder.add_spans(batch, now());
            }
            Ok(Message::Taken(Taken::Rows {
                segment,
                rows,
                is_backlog,
            })) => builder.add_rows(segment, rows, is_backlog, now()),
            Ok(Message::Taken(Taken::Notice(notice))) => builder.note(notice),
            Ok(Message::Taken(Taken::Ended)) => reached = Some(Phase::Ended),
            Ok(Message::Taken(_)) | Err(RecvTimeoutError::Timeout) => {
                reached = reached.or(Some(Phase::Following))
            }
            Err(RecvTimeoutError::Disconnected) => return,
        }
        if let Some(limit) = memory.exceeded() {
            (reached, promised) = (Some(Phase::OutOfMemory(limit)), 0);
        }
        let began = Instant::now();
        match reached
            .filter(|reached| promised == 0 && (*reached != Phase::Following || began >= rested))
        {
            Some(next) => {
                (phase, reached) = (next, None);
                builder.catch_up(now(), phase == Phase::Ended);
                // A costly change, such as one to a huge trace, is followed by as long a rest.
                rested = Instant::now() + began.elapsed();
            }
            None if began - published < PROGRESS => continue,
            None => {}
        }
        publish(builder.snapshot(phase));
        published = Instant::now();
        if !matches!(phase, Phase::Loading | Phase::Following) {
            return;
        }
    }
}
