//! The quarantine rules as a configuration for the OpenTelemetry Collector.
//!
//! Its transform processor runs **statements** on each span, in the language OTTL. The first ones find the span's
//! **family**, the [`Kind`](crate::dialect::Kind) of its declared operation, and the rest check its keys against that.
//! `scripts/collector_gate.py` holds a real Collector's verdicts against those of `split`.

mod checks;
mod family;
mod ottl;
#[cfg(test)]
mod tests;

use super::split::QUARANTINE;
use crate::dialect::Vocabulary;
use ottl::Statements;

/// A complete configuration that sends each quarantined span, with its code, to a dead-letter file.
pub fn config(vocabulary: &Vocabulary) -> String {
    let profile = if vocabulary.strict {
        "strict"
    } else {
        "default"
    };
    let (mut on_events, mut on_spans) = (Statements::default(), Statements::default());
    family::write(vocabulary, &mut on_events, &mut on_spans);
    checks::write(vocabulary, &mut on_spans);
    let groups = on_events.group("spanevent") + &on_spans.group("span");
    format!(
        r#"# Made by `tracetail collector-config` for the {profile} profile, and written for otelcol-contrib 0.167.
# Check it before use: otelcol-contrib validate --config FILE
receivers:
  otlp:
    protocols:
      # A batch of spans with their messages is often larger than the usual limits.
      grpc:
        endpoint: 127.0.0.1:4317
        max_recv_msg_size_mib: 64
      http:
        endpoint: 127.0.0.1:4318
        max_request_body_size: 67108864

processors:
  transform/tracetail:
    # A statement that fails is logged and skipped; `propagate` would drop the whole batch.
    error_mode: ignore
    trace_statements:
{groups}
connectors:
  routing/tracetail:
    error_mode: ignore
    default_pipelines: [traces/accepted]
    table:
      - context: span
        condition: span.attributes["{QUARANTINE}"] != nil
        pipelines: [traces/dead_letter]

exporters:
  # Without `append`, a restart empties the file.
  file/accepted:
    path: accepted.jsonl
    append: true
  file/dead_letter:
    path: dead-letter.jsonl
    append: true

service:
  pipelines:
    traces/in:
      receivers: [otlp]
      processors: [transform/tracetail]
      exporters: [routing/tracetail]
    traces/accepted:
      receivers: [routing/tracetail]
      exporters: [file/accepted]
    traces/dead_letter:
      receivers: [routing/tracetail]
      exporters: [file/dead_letter]
    # Some emitters put a span's messages and token details in log records.
    logs:
      receivers: [otlp]
      exporters: [file/accepted]
"#
    )
}

/// The keys that the user named with `--conversation-key` and `--ordinal-key`.
fn chosen_keys(vocabulary: &Vocabulary) -> impl Iterator<Item = &str> {
    let keys = [&vocabulary.conversation_key, &vocabulary.ordinal_key];
    keys.into_iter().filter_map(Option::as_deref)
}
