//! The least of an OTLP exporter.

use std::io::{Read, Write};
use std::net::{TcpStream, ToSocketAddrs};

use serde_json::json;

/// A trace of one request, with 100 input tokens.
pub fn export(trace: u64) -> String {
    let attributes = json!([
        {"key": "gen_ai.operation.name", "value": {"stringValue": "chat"}},
        {"key": "gen_ai.usage.input_tokens", "value": {"intValue": 100}},
    ]);
    let span = json!({
        "traceId": format!("{trace:032x}"),
        "spanId": format!("{trace:016x}"),
        "name": "chat",
        "attributes": attributes,
    });
    json!({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}).to_string()
}

/// Returns the status of the answer.
pub fn post(address: impl ToSocketAddrs, body: &str) -> u16 {
    let request = format!(
        "POST / HTTP/1.0\r\nContent-Type: application/json\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    );
    let mut stream = TcpStream::connect(address).unwrap();
    stream.write_all(request.as_bytes()).unwrap();
    let mut answer = String::new();
    stream.read_to_string(&mut answer).unwrap();
    answer.split(' ').nth(1).unwrap().parse().unwrap()
}
