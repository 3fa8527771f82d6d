//! A decoded request as one line of OTLP/JSON.

use memchr::memmem;
use opentelemetry_proto::tonic::collector::logs::v1::ExportLogsServiceRequest;
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::any_value::Value;
use opentelemetry_proto::tonic::common::v1::{AnyValue, KeyValue};

/// What serde writes for NaN and the infinities. Its quotes cannot occur within a string.
const LOST_DOUBLE: &[u8] = br#"{"doubleValue":null}"#;

pub fn of_traces(request: &ExportTraceServiceRequest) -> Vec<u8> {
    let mut doubles = LostDoubles::default();
    for group in &request.resource_spans {
        group
            .resource
            .iter()
            .for_each(|resource| doubles.find_among(&resource.attributes));
        for group in &group.scope_spans {
            group
                .scope
                .iter()
                .for_each(|scope| doubles.find_among(&scope.attributes));
            for span in &group.spans {
                doubles.find_among(&span.attributes);
                span.events
                    .iter()
                    .for_each(|event| doubles.find_among(&event.attributes));
                span.links
                    .iter()
                    .for_each(|link| doubles.find_among(&link.attributes));
            }
        }
    }
    doubles.restore(json_line(request))
}

pub fn of_logs(request: &ExportLogsServiceRequest) -> Vec<u8> {
    let mut doubles = LostDoubles::default();
    for group in &request.resource_logs {
        group
            .resource
            .iter()
            .for_each(|resource| doubles.find_among(&resource.attributes));
        for group in &group.scope_logs {
            group
                .scope
                .iter()
                .for_each(|scope| doubles.find_among(&scope.attributes));
            for record in &group.log_records {
                record.body.iter().for_each(|body| doubles.find_in(body));
                doubles.find_among(&record.attributes);
            }
        }
    }
    doubles.restore(json_line(request))
}

fn json_line(request: &impl serde::Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(request).unwrap_or_default();
    line.push(b'\n');
    line
}

/// OTLP/JSON's names for the doubles that are no JSON number, in the order in which serde meets them.
#[derive(Default)]
struct LostDoubles(Vec<&'static str>);

impl LostDoubles {
    fn find_among(&mut self, attributes: &[KeyValue]) {
        attributes
            .iter()
            .flat_map(|attribute| &attribute.value)
            .for_each(|value| self.find_in(value));
    }

    /// The recursion is bounded by prost's limit on depth.
    fn find_in(&mut self, value: &AnyValue) {
        match &value.value {
            Some(Value::DoubleValue(number)) if number.is_nan() => self.0.push("NaN"),
            Some(Value::DoubleValue(f64::INFINITY)) => self.0.push("Infinity"),
            Some(Value::DoubleValue(f64::NEG_INFINITY)) => self.0.push("-Infinity"),
            Some(Value::ArrayValue(array)) => {
                array.values.iter().for_each(|value| self.find_in(value))
            }
            Some(Value::KvlistValue(list)) => self.find_among(&list.values),
            _ => {}
        }
    }

    fn restore(self, line: Vec<u8>) -> Vec<u8> {
        if self.0.is_empty() {
            return line;
        }
        let (mut restored, mut copied) = (Vec::with_capacity(line.len()), 0);
        for (at, name) in memmem::find_iter(&line, LOST_DOUBLE).zip(self.0) {
            restored.extend_from_slice(&line[copied..at]);
            restored.extend_from_slice(format!(r#"{{"doubleValue":"{name}"}}"#).as_bytes());
            copied = at + LOST_DOUBLE.len();
        }
        restored.extend_from_slice(&line[copied..]);
        restored
    }
}
