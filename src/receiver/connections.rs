//! Accepts connections, speaks HTTP/1.1 or HTTP/2 as each one asks, and closes those that stall.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto::Builder;
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Notify, Semaphore, watch};
use tokio::time::{sleep, timeout};

use super::CLIENT_TIMEOUT;

/// Further clients of a listener wait in the system's queue.
const CONNECTION_LIMIT: usize = 512;
const STREAM_LIMIT: u32 = 32;
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(50);

pub async fn accept(listener: TcpListener, router: Router, mut stop: watch::Receiver<()>) {
    let places = Arc::new(Semaphore::new(CONNECTION_LIMIT));
    loop {
        let next = async {
            (
                places.clone().acquire_owned().await,
                listener.accept().await,
            )
        };
        let (place, accepted) = tokio::select! {
            next = next => next,
            _ = stop.changed() => return,
        };
        let Ok((stream, _)) = accepted else {
            // Most likely out of file handles, which passes as connections close.
            sleep(PAUSE_AFTER_ERROR).await;
            continue;
        };
        let served = serve(stream, router.clone(), stop.clone());
        tokio::spawn(async move {
            served.await;
            drop(place);
        });
    }
}

async fn serve(stream: TcpStream, router: Router, mut stop: watch::Receiver<()>) {
    stream.set_nodelay(true).ok();
    let request_began = Notify::new();
    let router = TowerToHyperService::new(router);
    let service = service_fn(|request| {
        request_began.notify_one();
        router.call(request)
    });
    let mut builder = Builder::new(TokioExecutor::new());
    // A program may send its last request and exit without reading the answer.
    builder
        .http1()
        .half_close(true)
        .timer(TokioTimer::new())
        .header_read_timeout(CLIENT_TIMEOUT);
    builder.http2().max_concurrent_streams(STREAM_LIMIT);
    let mut connection = pin!(builder.serve_connection(TokioIo::new(stream), service));

    // hyper times out neither a client that says nothing at all nor an idle HTTP/2 one.
    let idle = async {
        while timeout(CLIENT_TIMEOUT, request_began.notified())
            .await
            .is_ok()
        {}
    };
    tokio::select! {
        _ = &mut connection => return,
        _ = stop.changed() => {}
        () = idle => {}
    }
    connection.as_mut().graceful_shutdown();
    timeout(CLIENT_TIMEOUT, connection).await.ok();
}
