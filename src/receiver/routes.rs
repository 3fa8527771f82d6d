//! The paths that are served, and the way of one request from its headers to its answer.

use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::Method;
use axum::http::request::Parts;
use axum::response::Response;
use axum::routing::any;
use http_body_util::BodyExt;
use tokio::time::timeout;

use super::access::Access;
use super::intake::Intake;
use super::rejection::{Cause, Rejection};
use super::transport::{Envelope, Transport};
use super::{PATIENCE, Signal, Status};

/// Each path with the signals that its body may hold.
const ROUTES: [(&str, &[Signal]); 7] = [
    ("/v1/traces", &[Signal::Traces]),
    ("/v1/logs", &[Signal::Logs]),
    ("/v1/metrics", &[Signal::Metrics]),
    (
        "/opentelemetry.proto.collector.trace.v1.TraceService/Export",
        &[Signal::Traces],
    ),
    (
        "/opentelemetry.proto.collector.logs.v1.LogsService/Export",
        &[Signal::Logs],
    ),
    (
        "/opentelemetry.proto.collector.metrics.v1.MetricsService/Export",
        &[Signal::Metrics],
    ),
    // An HTTP exporter adds no path to a per-signal endpoint, and some gRPC exporters allow none in it.
    ("/", &[Signal::Traces, Signal::Logs]),
];

struct Service {
    access: Access,
    intake: Arc<Intake>,
    status: Arc<Status>,
}

pub fn router(access: Access, intake: Intake, status: Arc<Status>) -> Router {
    let handler = |signals| any(move |State(service), request| export(service, signals, request));
    ROUTES
        .into_iter()
        .fold(Router::new(), |router, (path, signals)| {
            router.route(path, handler(signals))
        })
        .fallback(handler(&[]))
        .with_state(Arc::new(Service {
            access,
            intake: Arc::new(intake),
            status,
        }))
}

async fn export(service: Arc<Service>, signals: &'static [Signal], request: Request) -> Response {
    let (request, mut body) = request.into_parts();
    let transport = Transport::of(&request.headers).unwrap_or(Transport::Json);
    let Err(rejection) = service.receive(signals, &request, &mut body).await else {
        return transport.success();
    };
    service.status.count_rejected(&rejection.reason);
    if rejection.cause != Cause::TooSlow {
        // A client that is cut off while sending sees a reset, which it retries, and never the answer.
        timeout(PATIENCE, async {
            while let Some(Ok(_)) = body.frame().await {}
        })
        .await
        .ok();
    }
    transport.failure(rejection)
}

impl Service {
    async fn receive(
        &self,
        signals: &'static [Signal],
        request: &Parts,
        body: &mut Body,
    ) -> Result<(), Rejection> {
        self.access.check(request)?;
        if signals.is_empty() {
            let path = request.uri.path();
            return Err(Cause::UnknownPath
                .because(format!("nothing is served at {path:.100}: use /v1/traces")));
        }
        if request.method != Method::POST {
            return Err(
                Cause::WrongMethod.because("this is an OTLP receiver, which takes only POST")
            );
        }
        self.intake
            .take(signals, Envelope::of(&request.headers)?, body)
            .await
    }
}
