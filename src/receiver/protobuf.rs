//! Turns a binary request into its line.

use opentelemetry_proto::tonic::collector::logs::v1::ExportLogsServiceRequest;
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use prost::{DecodeError, Message};

use super::rejection::{Rejection, RejectionCause};
use super::{EncodedExport, REQUEST_LIMIT, Signal};
use crate::ingest::format::{decode_budget, otlp_json};

pub fn decode(signal: Signal, message: &[u8]) -> Result<EncodedExport, Rejection> {
    if decode_budget::is_excessive(message, signal == Signal::Logs, REQUEST_LIMIT) {
        return Err(RejectionCause::TooLarge
            .because("the request has too many spans and attributes: send smaller batches"));
    }
    let decoded = if signal == Signal::Logs {
        logs(message)
    } else {
        traces(message)
    };
    decoded.map_err(|error| RejectionCause::Malformed.because(format!("not OTLP: {error}")))
}

fn traces(message: &[u8]) -> Result<EncodedExport, DecodeError> {
    let request = ExportTraceServiceRequest::decode(message)?;
    let items = request
        .resource_spans
        .iter()
        .flat_map(|group| &group.scope_spans)
        .map(|group| group.spans.len())
        .sum();
    Ok(EncodedExport {
        signal: Signal::Traces,
        items,
        line: otlp_json::of_traces(&request),
    })
}

fn logs(message: &[u8]) -> Result<EncodedExport, DecodeError> {
    let request = ExportLogsServiceRequest::decode(message)?;
    let items = request
        .resource_logs
        .iter()
        .flat_map(|group| &group.scope_logs)
        .map(|group| group.log_records.len())
        .sum();
    Ok(EncodedExport {
        signal: Signal::Logs,
        items,
        line: otlp_json::of_logs(&request),
    })
}
