//! An OTLP receiver that appends each request to a file as one line of OTLP/JSON. It is the only async code,
//! and keeps its runtime to itself.
//!
//! An **export** is one request, decoded. A **recording** is the file that exports go to. The **child** is the
//! program that `run` starts.

mod access;
mod appender;
pub mod captured;
pub mod child;
mod connections;
mod environment;
mod json;
mod protobuf;
mod recorder;
mod recordings;
mod rejection;
mod routes;
mod status;
mod traits;
mod transport;

use std::io::ErrorKind;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use tokio::net::TcpListener;
use tokio::runtime::{self, Runtime};
use tokio::sync::watch;
use tokio::task::spawn_blocking;
use tokio::time::{sleep, timeout};

use access::Access;
use appender::Appender;
pub use json::is_otlp_json;
use recorder::Recorder;
pub use recordings::{new_recording, recordings, remember_recording};
pub use status::ReceiverStatus;

/// The most that a request may take, before and after decompression.
pub const REQUEST_LIMIT: usize = 64 << 20;

/// How long a client may take over its headers, its body or its next request.
const CLIENT_TIMEOUT: Duration = Duration::from_secs(30);
/// Time to notice what a program sent just before it exited.
const SETTLE: Duration = Duration::from_millis(50);
const SYNC_INTERVAL: Duration = Duration::from_millis(500);
const DRAIN: Duration = Duration::from_secs(5);

pub struct ReceiverOptions {
    pub out: PathBuf,
    /// Each serves both OTLP/HTTP and OTLP/gRPC.
    pub addresses: Vec<Endpoint>,
    /// The bearer token that every request must carry.
    pub token: Option<String>,
    /// Allows any address and any host name without a token.
    pub insecure: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Endpoint {
    pub address: SocketAddr,
    /// The option that sets this address, for error messages.
    pub flag: &'static str,
}

/// Dropping it stops it without waiting for requests that are on their way.
pub struct Receiver {
    runtime: Runtime,
    addresses: Vec<SocketAddr>,
    status: Arc<ReceiverStatus>,
    recorder: Arc<Recorder>,
    /// Every listener and connection holds a subscription, so the channel closes when the last has ended.
    stop: watch::Sender<()>,
}

impl Receiver {
    /// Binds every address, and only then opens the file.
    pub fn start(options: ReceiverOptions) -> anyhow::Result<Self> {
        ensure!(
            options
                .token
                .as_ref()
                .is_none_or(|token| !token.trim().is_empty()),
            "--token is empty"
        );
        for Endpoint { address, flag } in &options.addresses {
            ensure!(
                address.ip().to_canonical().is_loopback()
                    || options.token.is_some()
                    || options.insecure,
                "{flag} {address} lets other machines write here: add --token, or --insecure if you trust the network"
            );
        }
        // These threads only move bytes; decoding and writing happen on the blocking pool.
        let runtime = runtime::Builder::new_multi_thread()
            .worker_threads(2)
            .thread_name("receiver")
            .enable_all()
            .build()
            .context("cannot start the receiver")?;

        let mut listeners = Vec::new();
        let mut addresses = Vec::new();
        for endpoint in &options.addresses {
            if !addresses.contains(&endpoint.address) {
                let listener = runtime.block_on(bind(endpoint))?;
                addresses.push(listener.local_addr()?);
                listeners.push(listener);
            }
        }
        let status = Arc::new(ReceiverStatus::default());
        let recorder = Arc::new(Recorder::new(Appender::open(options.out)?, status.clone()));
        runtime.spawn(keep_syncing(recorder.clone()));
        let router = routes::router(
            Access::new(options.token, options.insecure),
            recorder.clone(),
            status.clone(),
        );
        let stop = watch::Sender::new(());
        for listener in listeners {
            runtime.spawn(connections::accept(
                listener,
                router.clone(),
                stop.subscribe(),
            ));
        }
        Ok(Self {
            runtime,
            addresses,
            status,
            recorder,
            stop,
        })
    }

    /// As bound, so with the real port where 0 was asked for. An address given twice is listed once.
    pub fn addresses(&self) -> &[SocketAddr] {
        &self.addresses
    }

    pub fn status(&self) -> Arc<ReceiverStatus> {
        self.status.clone()
    }

    /// Stops listening, and gives the requests that are on their way a few seconds to be written.
    pub fn shutdown(self) {
        self.runtime.block_on(async {
            sleep(SETTLE).await;
            self.stop.send_replace(());
            timeout(DRAIN, self.stop.closed()).await.ok();
        });
        self.runtime.shutdown_timeout(DRAIN);
        self.recorder.sync();
    }
}

async fn keep_syncing(recorder: Arc<Recorder>) {
    loop {
        sleep(SYNC_INTERVAL).await;
        let recorder = recorder.clone();
        spawn_blocking(move || recorder.sync()).await.ok();
    }
}

async fn bind(Endpoint { address, flag }: &Endpoint) -> anyhow::Result<TcpListener> {
    TcpListener::bind(address).await.map_err(|error| match error.kind() {
        ErrorKind::AddrInUse => {
            anyhow!("{address} is in use, perhaps by a Collector or another tracetail: choose another with {flag}")
        }
        _ => anyhow!("cannot listen on {address} ({flag}): {error}"),
    })
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Signal {
    Traces,
    Logs,
    Metrics,
}

/// A request that is ready for the file.
struct EncodedExport {
    signal: Signal,
    /// Spans or log records. With none, there is nothing to write.
    items: usize,
    line: Vec<u8>,
}
