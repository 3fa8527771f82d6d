//! A decoded request as one line of OTLP/JSON. Most fields are left out where they have their default.
//!
//! The messages' own `Serialize` would write NaN and the infinities as `null`.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use opentelemetry_proto::tonic::collector::logs::v1::ExportLogsServiceRequest;
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::any_value::Value;
use opentelemetry_proto::tonic::common::v1::{AnyValue, InstrumentationScope, KeyValue};
use opentelemetry_proto::tonic::logs::v1::LogRecord;
use opentelemetry_proto::tonic::resource::v1::Resource;
use opentelemetry_proto::tonic::trace::v1::Span;
use opentelemetry_proto::tonic::trace::v1::span::{Event, Link};

use super::writer::JsonWriter;

pub fn of_traces(request: &ExportTraceServiceRequest) -> Vec<u8> {
    line("resourceSpans", &request.resource_spans, |out, group| {
        resource(out, group.resource.as_ref(), &group.schema_url);
        out.key("scopeSpans")
            .objects(&group.scope_spans, |out, group| {
                scope(out, group.scope.as_ref(), &group.schema_url);
                out.key("spans").objects(&group.spans, span);
            });
    })
}

pub fn of_logs(request: &ExportLogsServiceRequest) -> Vec<u8> {
    line("resourceLogs", &request.resource_logs, |out, group| {
        resource(out, group.resource.as_ref(), &group.schema_url);
        out.key("scopeLogs")
            .objects(&group.scope_logs, |out, group| {
                scope(out, group.scope.as_ref(), &group.schema_url);
                out.key("logRecords")
                    .objects(&group.log_records, log_record);
            });
    })
}

fn line<T>(key: &str, groups: &[T], members: impl FnMut(&mut JsonWriter, &T)) -> Vec<u8> {
    let mut out = JsonWriter::default();
    out.object(|out| out.key(key).objects(groups, members));
    out.end_line();
    out.bytes
}

/// It is written even if there is none, so that a reader need not look for it after the spans. So is a scope.
fn resource(out: &mut JsonWriter, resource: Option<&Resource>, schema_url: &str) {
    out.key("resource").object(|out| {
        let Some(resource) = resource else { return };
        attributes(out, &resource.attributes, resource.dropped_attributes_count);
        if !resource.entity_refs.is_empty() {
            out.key("entityRefs").serialized(&resource.entity_refs);
        }
    });
    text(out, "schemaUrl", schema_url);
}

fn scope(out: &mut JsonWriter, scope: Option<&InstrumentationScope>, schema_url: &str) {
    out.key("scope").object(|out| {
        let Some(scope) = scope else { return };
        text(out, "name", &scope.name);
        text(out, "version", &scope.version);
        attributes(out, &scope.attributes, scope.dropped_attributes_count);
    });
    text(out, "schemaUrl", schema_url);
}

fn span(out: &mut JsonWriter, span: &Span) {
    id(out, "traceId", &span.trace_id);
    id(out, "spanId", &span.span_id);
    text(out, "traceState", &span.trace_state);
    id(out, "parentSpanId", &span.parent_span_id);
    number(out, "flags", span.flags);
    text(out, "name", &span.name);
    number(out, "kind", span.kind);
    out.key("startTimeUnixNano")
        .quoted_number(span.start_time_unix_nano);
    out.key("endTimeUnixNano")
        .quoted_number(span.end_time_unix_nano);
    attributes(out, &span.attributes, span.dropped_attributes_count);
    if !span.events.is_empty() {
        out.key("events").objects(&span.events, event);
    }
    number(out, "droppedEventsCount", span.dropped_events_count);
    if !span.links.is_empty() {
        out.key("links").objects(&span.links, link);
    }
    number(out, "droppedLinksCount", span.dropped_links_count);
    if let Some(status) = &span.status {
        out.key("status").object(|out| {
            text(out, "message", &status.message);
            number(out, "code", status.code);
        });
    }
}

fn event(out: &mut JsonWriter, event: &Event) {
    out.key("timeUnixNano").quoted_number(event.time_unix_nano);
    text(out, "name", &event.name);
    attributes(out, &event.attributes, event.dropped_attributes_count);
}

fn link(out: &mut JsonWriter, link: &Link) {
    id(out, "traceId", &link.trace_id);
    id(out, "spanId", &link.span_id);
    text(out, "traceState", &link.trace_state);
    attributes(out, &link.attributes, link.dropped_attributes_count);
    number(out, "flags", link.flags);
}

fn log_record(out: &mut JsonWriter, record: &LogRecord) {
    out.key("timeUnixNano").quoted_number(record.time_unix_nano);
    out.key("observedTimeUnixNano")
        .quoted_number(record.observed_time_unix_nano);
    number(out, "severityNumber", record.severity_number);
    text(out, "severityText", &record.severity_text);
    if let Some(body) = &record.body {
        out.key("body").object(|out| any_value(out, body));
    }
    attributes(out, &record.attributes, record.dropped_attributes_count);
    number(out, "flags", record.flags);
    id(out, "traceId", &record.trace_id);
    id(out, "spanId", &record.span_id);
    text(out, "eventName", &record.event_name);
}

fn attributes(out: &mut JsonWriter, attributes: &[KeyValue], dropped: u32) {
    out.key("attributes").objects(attributes, key_value);
    number(out, "droppedAttributesCount", dropped);
}

fn key_value(out: &mut JsonWriter, pair: &KeyValue) {
    out.key("key").serialized(&pair.key);
    if let Some(value) = &pair.value {
        out.key("value").object(|out| any_value(out, value));
    }
}

/// The recursion is bounded by prost's limit on depth.
fn any_value(out: &mut JsonWriter, value: &AnyValue) {
    match &value.value {
        Some(Value::StringValue(text)) => out.key("stringValue").serialized(text),
        Some(Value::BoolValue(truth)) => out.key("boolValue").serialized(truth),
        Some(Value::IntValue(number)) => out.key("intValue").quoted_number(*number),
        Some(Value::DoubleValue(number)) => out.key("doubleValue").double(*number),
        Some(Value::BytesValue(bytes)) => out
            .key("bytesValue")
            .serialized(&BASE64_STANDARD.encode(bytes)),
        Some(Value::ArrayValue(array)) => out
            .key("arrayValue")
            .object(|out| out.key("values").objects(&array.values, any_value)),
        Some(Value::KvlistValue(list)) => out
            .key("kvlistValue")
            .object(|out| out.key("values").objects(&list.values, key_value)),
        // Only profiles have a table of strings.
        Some(Value::StringValueStrindex(_)) | None => {}
    }
}

fn id(out: &mut JsonWriter, key: &str, id: &[u8]) {
    if !id.is_empty() {
        out.key(key).hex(id);
    }
}

fn text(out: &mut JsonWriter, key: &str, text: &str) {
    if !text.is_empty() {
        out.key(key).serialized(text);
    }
}

fn number(out: &mut JsonWriter, key: &str, number: impl Into<i64>) {
    let number = number.into();
    if number != 0 {
        out.key(key).number(number);
    }
}
