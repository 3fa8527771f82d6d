//! The threads: a parse worker for each core, and one builder that they all send to.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::bail;
use arc_swap::ArcSwap;
use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};

use super::account::Notice;
use super::builder::Builder;
use super::copies::ChunkExtent;
use super::feed::{Feed, FeedStep};
use super::memory::{MemoryGuard, Pressure};
use super::parse::{Batch, Parser};
use super::scheduler::Scheduler;
use super::{Input, Options, Phase, Snapshot};
use crate::base::now;
use crate::base::units::bytes;
use crate::dialect::Extractor;
use crate::ingest::format::event_log::EventRow;
use crate::ingest::source::{InputWaker, SPOOL_LIMIT, SegmentId, Store};

/// More workers than this only wait for the builder.
const WORKER_LIMIT: usize = 12;
/// How often a load shows how far it is.
const PROGRESS: Duration = Duration::from_millis(100);

/// The longest that a follower goes without a full pass while spans keep coming.
const LONGEST_LAG: Duration = Duration::from_secs(1);
const PANICKED: &str =
    "reading stopped at a fault in tracetail itself; please report the message above";

/// From the workers to the builder.
pub enum WorkerMessage {
    Batch(Box<Batch>, ChunkExtent),
    Rows {
        segment: SegmentId,
        rows: Vec<EventRow>,
        is_backlog: bool,
    },
    Notice(Notice),
    /// All that there is for now has been sent.
    CaughtUp,
    Ended,
    Panicked,
    /// From the engine's owner: whoever wrote the input has ended.
    WriterEnded,
}

type Channel = (Sender<WorkerMessage>, Receiver<WorkerMessage>);

fn worker_count() -> usize {
    thread::available_parallelism()
        .map_or(1, usize::from)
        .min(WORKER_LIMIT)
}

fn channel() -> Channel {
    crossbeam_channel::bounded(4 * worker_count())
}

/// Reads the input to its present end. `progress` is called now and then with the state so far.
pub fn load(options: &Options, mut progress: impl FnMut(&Snapshot)) -> anyhow::Result<Snapshot> {
    let mut last = Snapshot::default();
    run(options, None, &Arc::default(), channel(), |snapshot| {
        progress(&snapshot);
        // While an earlier one is held, the builder must copy whatever it changes.
        if snapshot.phase != Phase::Loading {
            last = snapshot;
        }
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
    waker: InputWaker,
    to_builder: Sender<WorkerMessage>,
}

impl Engine {
    pub fn follow(options: Options) -> Self {
        let (changed, changes) = crossbeam_channel::bounded(1);
        let channel = channel();
        let engine = Self {
            current: Arc::default(),
            changes,
            stop: Arc::default(),
            waker: InputWaker::default(),
            to_builder: channel.0.clone(),
        };
        let (current, stop, waker) = (
            engine.current.clone(),
            engine.stop.clone(),
            engine.waker.clone(),
        );
        thread::spawn(move || {
            run(&options, Some(waker), &stop, channel, |snapshot| {
                current.store(Arc::new(snapshot));
                changed.try_send(()).ok();
            });
        });
        engine
    }

    /// For when the program that wrote the input has ended: no turn counts as running any more. Reading goes on.
    pub fn end_grace(&self) {
        self.to_builder.send(WorkerMessage::WriterEnded).ok();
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

/// A panic in any of the threads ends the input with an error.
fn run(
    options: &Options,
    waker: Option<InputWaker>,
    stop: &Arc<AtomicBool>,
    (sender, messages): Channel,
    mut publish: impl FnMut(Snapshot),
) {
    let memory = MemoryGuard::new(options.max_memory, waker.is_some());
    // The temporary folder is often memory too, and a follower would fill any spool in the end.
    let spool_limit = SPOOL_LIMIT.min(memory.follower_limit().unwrap_or(u64::MAX));
    let store = Arc::new(Store::new(spool_limit));
    let mut builder = Builder::new(options, store.clone(), memory.follower_limit());
    let scheduler = Arc::new(Scheduler::new(options, &store, waker, stop.clone()));
    let extractor = Extractor::new(options.vocabulary.clone());
    for (extractor, sender) in std::iter::repeat_n((extractor, sender), worker_count()) {
        let (scheduler, store) = (scheduler.clone(), store.clone());
        let parser = Parser::new(extractor, options);
        thread::spawn(move || {
            let worked = catch_unwind(AssertUnwindSafe(|| {
                work(parser, &scheduler, &store, &sender);
            }));
            if worked.is_err() {
                sender.send(WorkerMessage::Panicked).ok();
            }
        });
    }
    let built = catch_unwind(AssertUnwindSafe(|| {
        build(&mut builder, &messages, memory, &mut publish)
    }));
    if !matches!(built, Ok(Ok(()))) {
        publish(failure());
    }
    scheduler.stop();
    // It visits every turn, which nobody need wait for.
    thread::spawn(move || drop(builder));
}

/// It has no figures, since those of an engine that has failed cannot be trusted.
fn failure() -> Snapshot {
    Snapshot {
        phase: Phase::Ended,
        input: Arc::new(Input {
            errors: vec![PANICKED.into()],
            ..Input::default()
        }),
        ..Snapshot::default()
    }
}

/// A worker reads its own chunks, so that it parses them while they are in its core's cache.
fn work(
    mut parser: Parser,
    scheduler: &Scheduler,
    store: &Arc<Store>,
    sender: &Sender<WorkerMessage>,
) {
    while let Some(feed) = scheduler.take(sender) {
        let has_news = advance(feed, &mut parser, scheduler, store, sender);
        scheduler.finish_step(has_news);
    }
}

/// Takes one step in a feed, and returns whether the builder was told anything.
fn advance(
    mut feed: Feed,
    parser: &mut Parser,
    scheduler: &Scheduler,
    store: &Arc<Store>,
    sender: &Sender<WorkerMessage>,
) -> bool {
    match feed.step(store) {
        FeedStep::Parse(job) => {
            // Another worker may read on meanwhile.
            scheduler.put_back(feed);
            let (batch, extent) = parser.parse(&job, store);
            if job.is_appended && batch.entries > 0 {
                store.remember(job.segment, job.chunk.offset, &job.chunk.bytes);
            }
            if let Some(baton) = &job.baton {
                baton.wait_for_previous();
            }
            sender.send(WorkerMessage::Batch(batch.into(), extent)).ok();
        }
        FeedStep::Tell(messages) => {
            for message in messages {
                sender.send(message).ok();
            }
            scheduler.put_back(feed);
        }
        FeedStep::Wait => {
            scheduler.rest(feed);
            return false;
        }
        FeedStep::End => return false,
    }
    true
}

struct WorkerPanicked;

fn build(
    builder: &mut Builder,
    messages: &Receiver<WorkerMessage>,
    mut memory: MemoryGuard,
    mut publish: impl FnMut(Snapshot),
) -> Result<(), WorkerPanicked> {
    let is_following = memory.follower_limit().is_some();
    let mut phase = Phase::Loading;
    let mut published = Instant::now();
    // A costly change, such as one to a huge trace, is followed by as long a rest.
    let mut rest_ends = Instant::now();
    // Whether all that the workers had has come, and is yet to be classified.
    let mut is_due = false;
    let mut has_writer_ended = false;
    loop {
        let wait = match builder.next_deadline() {
            _ if is_due => rest_ends.saturating_duration_since(Instant::now()),
            Some(deadline) if phase == Phase::Following => {
                Duration::from_nanos(deadline.saturating_sub(now()))
            }
            _ => Duration::MAX,
        };
        match messages.recv_timeout(wait) {
            Ok(WorkerMessage::Batch(batch, extent)) => {
                // An input that never pauses must be classified too.
                is_due |= is_following && !batch.is_backlog && rest_ends.elapsed() >= LONGEST_LAG;
                builder.add_spans(*batch, extent, now());
            }
            Ok(WorkerMessage::Rows {
                segment,
                rows,
                is_backlog,
            }) => builder.add_rows(segment, rows, is_backlog, now()),
            Ok(WorkerMessage::Notice(notice)) => builder.note(notice),
            Ok(WorkerMessage::CaughtUp) | Err(RecvTimeoutError::Timeout) => is_due = true,
            Ok(WorkerMessage::Ended) => phase = Phase::Ended,
            Ok(WorkerMessage::WriterEnded) => {
                has_writer_ended = true;
                is_due |= phase == Phase::Following;
            }
            Ok(WorkerMessage::Panicked) => return Err(WorkerPanicked),
            // The engine was dropped.
            Err(RecvTimeoutError::Disconnected) => return Ok(()),
        }
        match memory.check(builder.held()) {
            Pressure::None => {}
            Pressure::Evict(spans) => builder.evict(spans, now()),
            Pressure::Exceeded(limit) => phase = Phase::OutOfMemory(limit),
        }
        let snapshot = |builder: &mut Builder, phase| Snapshot {
            is_short_of_memory: memory.is_short(),
            ..builder.snapshot(phase)
        };
        let began = Instant::now();
        if !matches!(phase, Phase::Loading | Phase::Following) {
            builder.catch_up(now(), phase == Phase::Ended);
            publish(snapshot(builder, phase));
            return Ok(());
        }
        if is_due && began >= rest_ends {
            is_due = false;
            phase = Phase::Following;
            builder.catch_up(now(), has_writer_ended);
            rest_ends = Instant::now() + began.elapsed();
        } else if began - published < PROGRESS {
            continue;
        }
        publish(snapshot(builder, phase));
        published = Instant::now();
    }
}
