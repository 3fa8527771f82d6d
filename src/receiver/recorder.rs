//! Takes a request's body into the file, within a budget of memory and of cores.

use std::num::NonZero;
use std::sync::Arc;

use axum::body::{Body, Bytes, HttpBody};
use http_body_util::BodyExt;
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use super::appender::Appender;
use super::rejection::{Rejection, RejectionCause};
use super::transport::{Envelope, GRPC_PREFIX, Transport};
use super::{CLIENT_TIMEOUT, EncodedExport, REQUEST_LIMIT, ReceiverStatus, Signal, json, protobuf};

/// For the bodies of all requests that are arriving or waiting.
const BODY_BUDGET: usize = 4 * REQUEST_LIMIT;
const WORKER_LIMIT: usize = 4;

pub struct Recorder {
    /// A permit for each byte.
    memory: Arc<Semaphore>,
    workers: Arc<Semaphore>,
    appender: Mutex<Appender>,
    status: Arc<ReceiverStatus>,
}

impl Recorder {
    pub fn new(appender: Appender, status: Arc<ReceiverStatus>) -> Self {
        let workers = std::thread::available_parallelism()
            .map_or(1, NonZero::get)
            .min(WORKER_LIMIT);
        Self {
            memory: Arc::new(Semaphore::new(BODY_BUDGET)),
            workers: Arc::new(Semaphore::new(workers)),
            appender: Mutex::new(appender),
            status,
        }
    }

    /// Returns once the whole line is in the file. Clients wait for that, which slows them to its pace.
    pub async fn take(
        self: &Arc<Self>,
        signals: &'static [Signal],
        envelope: Envelope,
        body: &mut Body,
    ) -> Result<(), Rejection> {
        let too_slow = |_| {
            RejectionCause::TooSlow.because(format!(
                "the request took over {} s to arrive",
                CLIENT_TIMEOUT.as_secs()
            ))
        };
        let (body, memory) = timeout(CLIENT_TIMEOUT, self.collect(body))
            .await
            .map_err(too_slow)??;
        let Ok(Ok(worker)) = timeout(CLIENT_TIMEOUT, self.workers.clone().acquire_owned()).await
        else {
            return Err(overloaded());
        };
        let recorder = self.clone();
        let work = spawn_blocking(move || {
            // The work goes on if the client hangs up, so the permits must go with it.
            let _permits = (memory, worker);
            recorder.store(&decode(signals, envelope.transport, &envelope.open(body)?)?)
        });
        work.await.map_err(|error| {
            RejectionCause::Unavailable.because(format!("the request was not stored: {error}"))
        })?
    }

    /// Has what was written so far put on the disk.
    pub fn sync(&self) {
        let files = {
            let mut appender = self.appender.lock();
            appender.release_if_rotated();
            appender.take_unsynced()
        };
        for file in files {
            let is_regular = file.metadata().is_ok_and(|found| found.is_file());
            if is_regular && let Err(error) = file.sync_data() {
                let error = format!("what was received may not be on the disk: {error}");
                self.status.set_write_error(Some(&error));
            }
        }
    }

    async fn collect(&self, body: &mut Body) -> Result<(Bytes, OwnedSemaphorePermit), Rejection> {
        // Never waits: bodies that have half arrived could wait for each other's memory for ever.
        let reserve = |size: usize| {
            self.memory
                .clone()
                .try_acquire_many_owned(size as u32)
                .map_err(|_| overloaded())
        };
        let (mut bytes, mut memory) = (Vec::new(), reserve(0)?);
        while let Some(frame) = body.frame().await {
            let frame = frame.map_err(|error| {
                RejectionCause::Malformed.because(format!("the request broke off: {error}"))
            })?;
            let Some(data) = frame.data_ref() else {
                continue;
            };
            let least_size = body
                .size_hint()
                .lower()
                .saturating_add((bytes.len() + data.len()) as u64);
            if least_size > (REQUEST_LIMIT + GRPC_PREFIX) as u64 {
                return Err(Rejection::too_large());
            }
            memory.merge(reserve(data.len())?);
            bytes.extend_from_slice(data);
        }
        Ok((bytes.into(), memory))
    }

    fn store(&self, export: &EncodedExport) -> Result<(), Rejection> {
        if export.items > 0 {
            let mut appender = self.appender.lock();
            if let Err(error) = appender.append(&export.line) {
                let error = format!("{error:#}");
                self.status.set_write_error(Some(&error));
                return Err(RejectionCause::Unavailable.because(error));
            }
            self.status.set_write_error(None);
        }
        self.status.count_accepted(export);
        Ok(())
    }
}

/// As the first of the signals that the message is valid for; else the first one's error.
fn decode(
    signals: &[Signal],
    transport: Transport,
    message: &[u8],
) -> Result<EncodedExport, Rejection> {
    let mut attempts = signals.iter().map(|&signal| match (signal, transport) {
        (Signal::Metrics, _) => Ok(EncodedExport {
            signal,
            items: 0,
            line: Vec::new(),
        }),
        (_, Transport::Json) => json::decode(signal, message),
        (_, Transport::Protobuf | Transport::Grpc) => protobuf::decode(signal, message),
    });
    let first = attempts
        .next()
        .unwrap_or_else(|| Err(RejectionCause::UnknownPath.because("no signal is served here")));
    first.or_else(|rejection| attempts.find_map(Result::ok).ok_or(rejection))
}

fn overloaded() -> Rejection {
    RejectionCause::Unavailable.because("requests arrive faster than they can be written")
}
