//! The paths that are served, and the way of one request from its headers to its answer.

use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::Method;
use axum::http::request::Parts;
use axum::response::Response;
use http_body_util::BodyExt;
use tokio::time::timeout;

use super::access::Access;
use super::recorder::Recorder;
use super::rejection::{Rejection, RejectionCause};
use super::transport::{Envelope, Transport};
use super::{CLIENT_TIMEOUT, ReceiverStatus, Signal};

/// The signals that a body at this path may hold; none if nothing is served there.
fn signals_at(path: &str) -> &'static [Signal] {
    match path {
        // An HTTP exporter adds no path to a per-signal endpoint, and some gRPC exporters allow none in it.
        "/" => &[Signal::Traces, Signal::Logs],
        "/opentelemetry.proto.collector.trace.v1.TraceService/Export" => &[Signal::Traces],
        "/opentelemetry.proto.collector.logs.v1.LogsService/Export" => &[Signal::Logs],
        "/opentelemetry.proto.collector.metrics.v1.MetricsService/Export" => &[Signal::Metrics],
        // Vendors' SDKs put a prefix of their own first, as Langfuse does `/api/public/otel`.
        _ if path.ends_with("/v1/traces") => &[Signal::Traces],
        _ if path.ends_with("/v1/logs") => &[Signal::Logs],
        _ if path.ends_with("/v1/metrics") => &[Signal::Metrics],
        _ => &[],
    }
}

struct Service {
    access: Access,
    recorder: Arc<Recorder>,
    status: Arc<ReceiverStatus>,
}

pub fn router(access: Access, recorder: Arc<Recorder>, status: Arc<ReceiverStatus>) -> Router {
    let service = Service {
        access,
        recorder,
        status,
    };
    Router::new().fallback(export).with_state(Arc::new(service))
}

async fn export(State(service): State<Arc<Service>>, request: Request) -> Response {
    let (request, mut body) = request.into_parts();
    let transport = Transport::of(&request.headers).unwrap_or(Transport::Json);
    let Err(rejection) = service.receive(&request, &mut body).await else {
        return transport.success();
    };
    service.status.count_rejected(&rejection);
    if rejection.cause != RejectionCause::TooSlow {
        // A client that is cut off while sending sees a reset, which it retries, and never the answer.
        timeout(CLIENT_TIMEOUT, async {
            while let Some(Ok(_)) = body.frame().await {}
        })
        .await
        .ok();
    }
    transport.failure(rejection)
}

impl Service {
    async fn receive(&self, request: &Parts, body: &mut Body) -> Result<(), Rejection> {
        self.access.check(request)?;
        let signals = signals_at(request.uri.path());
        if signals.is_empty() {
            let path = request.uri.path();
            return Err(RejectionCause::UnknownPath
                .because(format!("nothing is served at {path:.100}: use /v1/traces")));
        }
        if request.method != Method::POST {
            return Err(RejectionCause::WrongMethod
                .because("this is an OTLP receiver, which takes only POST"));
        }
        self.recorder
            .take(signals, Envelope::of(&request.headers)?, body)
            .await
    }
}
