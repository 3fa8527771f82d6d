//! The receiver as its clients see it, over loopback.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};

use flate2::write::GzEncoder;
use opentelemetry_proto::tonic::collector::logs::v1::ExportLogsServiceRequest;
use opentelemetry_proto::tonic::collector::logs::v1::logs_service_client::LogsServiceClient;
use opentelemetry_proto::tonic::collector::metrics::v1::ExportMetricsServiceRequest;
use opentelemetry_proto::tonic::collector::metrics::v1::metrics_service_client::MetricsServiceClient;
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::collector::trace::v1::trace_service_client::TraceServiceClient;
use opentelemetry_proto::tonic::common::v1::any_value::Value;
use opentelemetry_proto::tonic::common::v1::{AnyValue, ArrayValue, KeyValue};
use opentelemetry_proto::tonic::logs::v1::{LogRecord, ResourceLogs, ScopeLogs};
use opentelemetry_proto::tonic::trace::v1::span::Event;
use opentelemetry_proto::tonic::trace::v1::{ResourceSpans, ScopeSpans, Span};
use prost::Message;
use serde_json::{Value as Json, json};
use tempfile::TempDir;
use tonic::Code;
use tonic::codec::CompressionEncoding;
use tracetail::receiver::{Endpoint, REQUEST_LIMIT, Receiver, ReceiverOptions};

const PROTOBUF: &str = "Content-Type: application/x-protobuf";
const JSON: &str = "Content-Type: application/json; charset=utf-8";
const GZIP: &str = "Content-Encoding: gzip";
const FIRST_SPAN: &str = "/resourceSpans/0/scopeSpans/0/spans/0";

struct Server {
    receiver: Receiver,
    out: PathBuf,
    _folder: TempDir,
}

struct Answer {
    status: u16,
    headers: String,
    body: Vec<u8>,
}

fn options(out: &Path, address: SocketAddr) -> ReceiverOptions {
    ReceiverOptions {
        out: out.into(),
        addresses: vec![Endpoint {
            address,
            flag: "--http",
        }],
        token: None,
        insecure: false,
    }
}

fn any_port() -> SocketAddr {
    SocketAddr::from(([127, 0, 0, 1], 0))
}

fn start_error(options: ReceiverOptions) -> String {
    format!("{:#}", Receiver::start(options).err().unwrap())
}

impl Server {
    fn start() -> Self {
        Self::with(|_| {})
    }

    fn with(change: impl FnOnce(&mut ReceiverOptions)) -> Self {
        let folder = TempDir::new().unwrap();
        let mut options = options(&folder.path().join("traces.jsonl"), any_port());
        change(&mut options);
        Self {
            out: options.out.clone(),
            receiver: Receiver::start(options).unwrap(),
            _folder: folder,
        }
    }

    /// Sends a request's head and leaves the body to the caller.
    fn begin(&self, method_and_path: &str, headers: &[&str]) -> TcpStream {
        let address = self.receiver.addresses()[0];
        let host = format!("Host: {address}");
        let host =
            (!headers.iter().any(|header| header.starts_with("Host:"))).then_some(host.as_str());
        let headers = headers
            .iter()
            .copied()
            .chain(host)
            .collect::<Vec<_>>()
            .join("\r\n");
        let mut stream = TcpStream::connect(address).unwrap();
        stream
            .write_all(format!("{method_and_path} HTTP/1.1\r\n{headers}\r\n\r\n").as_bytes())
            .unwrap();
        stream
    }

    fn post(&self, path: &str, headers: &[&str], body: &[u8]) -> Answer {
        let length = format!("Content-Length: {}", body.len());
        let mut stream = self.begin(&format!("POST {path}"), &[headers, &[&length]].concat());
        stream.write_all(body).unwrap();
        answer(&stream)
    }

    fn post_span(&self, name: &str, headers: &[&str]) -> Answer {
        self.post(
            "/v1/traces",
            &[headers, &[PROTOBUF]].concat(),
            &traces(name).encode_to_vec(),
        )
    }

    fn url(&self) -> String {
        format!("http://{}", self.receiver.addresses()[0])
    }

    fn export(
        &self,
        request: impl tonic::IntoRequest<ExportTraceServiceRequest>,
        is_gzip: bool,
    ) -> Code {
        block_on(async {
            let client = TraceServiceClient::connect(self.url()).await.unwrap();
            let mut client = if is_gzip {
                client.send_compressed(CompressionEncoding::Gzip)
            } else {
                client
            };
            client
                .export(request)
                .await
                .map_or_else(|status| status.code(), |_| Code::Ok)
        })
    }

    fn lines(&self) -> Vec<Json> {
        lines(&self.out)
    }

    fn names(&self) -> Vec<Json> {
        self.lines()
            .iter()
            .map(|line| line.pointer(FIRST_SPAN).unwrap()["name"].clone())
            .collect()
    }
}

fn lines(path: &Path) -> Vec<Json> {
    fs::read_to_string(path)
        .unwrap()
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

/// OTLP/JSON may leave out what has its default value, so lines are compared without that.
fn without_defaults(value: Json) -> Json {
    let is_default = |value: &Json| {
        ["null", "0", "\"0\"", "\"\"", "[]", "{}"].contains(&value.to_string().as_str())
    };
    match value {
        Json::Array(elements) => elements.into_iter().map(without_defaults).collect(),
        Json::Object(members) => {
            let members = members
                .into_iter()
                .map(|(key, value)| (key, without_defaults(value)));
            members.filter(|(_, value)| !is_default(value)).collect()
        }
        other => other,
    }
}

#[track_caller]
fn assert_same_exports(found: Vec<Json>, expected: Vec<Json>) {
    assert_eq!(
        without_defaults(found.into()),
        without_defaults(expected.into())
    );
}

fn answer(stream: &TcpStream) -> Answer {
    let (mut reader, mut headers) = (BufReader::new(stream), String::new());
    while reader.read_line(&mut headers).unwrap() > 2 {}
    let length = headers
        .lines()
        .find_map(|line| line.strip_prefix("content-length: "));
    let mut body = vec![0; length.map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body).unwrap();
    Answer {
        status: headers[9..12].parse().unwrap(),
        headers,
        body,
    }
}

fn block_on<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .unwrap()
        .block_on(future)
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn span(name: &str) -> Span {
    Span {
        trace_id: vec![0xab; 16],
        span_id: vec![0xcd; 8],
        name: name.into(),
        ..Span::default()
    }
}

fn request_of(span: Span) -> ExportTraceServiceRequest {
    let scope_spans = vec![ScopeSpans {
        spans: vec![span],
        ..ScopeSpans::default()
    }];
    ExportTraceServiceRequest {
        resource_spans: vec![ResourceSpans {
            scope_spans,
            ..ResourceSpans::default()
        }],
    }
}

fn traces(name: &str) -> ExportTraceServiceRequest {
    request_of(span(name))
}

fn json_traces(name: &str) -> Vec<u8> {
    serde_json::to_vec_pretty(&traces(name)).unwrap()
}

fn logs() -> ExportLogsServiceRequest {
    let log_records = vec![LogRecord {
        observed_time_unix_nano: 1,
        ..LogRecord::default()
    }];
    let scope_logs = vec![ScopeLogs {
        log_records,
        ..ScopeLogs::default()
    }];
    ExportLogsServiceRequest {
        resource_logs: vec![ResourceLogs {
            scope_logs,
            ..ResourceLogs::default()
        }],
    }
}

#[test]
fn every_transport_writes_the_same_export_before_it_answers() {
    let server = Server::start();
    let (binary, text) = (traces("chat").encode_to_vec(), json_traces("chat"));
    let posts: [(&[&str], _, &[u8]); 4] = [
        (&[PROTOBUF], binary.clone(), b""),
        (&[PROTOBUF, GZIP], gzip(&binary), b""),
        (&[JSON], text.clone(), b"{}"),
        (&[JSON, GZIP], gzip(&text), b"{}"),
    ];
    for (index, (headers, body, expected)) in posts.into_iter().enumerate() {
        let answer = server.post("/v1/traces", headers, &body);
        assert_eq!((answer.status, &answer.body[..]), (200, expected));
        assert!(
            answer
                .headers
                .contains(&headers[0].split(';').next().unwrap().to_lowercase())
        );
        assert_eq!(server.lines().len(), index + 1);
    }
    assert_eq!(
        [false, true].map(|is_gzip| server.export(traces("chat"), is_gzip)),
        [Code::Ok; 2]
    );

    let lines = server.lines();
    assert_same_exports(
        lines.clone(),
        vec![serde_json::to_value(traces("chat")).unwrap(); 6],
    );
    assert_eq!(
        lines[0].pointer(FIRST_SPAN).unwrap()["spanId"],
        "cdcdcdcdcdcdcdcd"
    );
    let status = server.receiver.status();
    assert_eq!((status.spans(), status.rejected()), (6, 0));
}

#[test]
fn a_chunked_body_is_put_together() {
    let server = Server::start();
    let mut stream = server.begin(
        "POST /v1/traces",
        &[JSON, GZIP, "Transfer-Encoding: chunked"],
    );
    for chunk in gzip(&json_traces("chat")).chunks(7).chain([&[][..]]) {
        stream
            .write_all(&[format!("{:x}\r\n", chunk.len()).as_bytes(), chunk, b"\r\n"].concat())
            .unwrap();
    }
    assert_eq!(answer(&stream).status, 200);
    assert_eq!(server.names(), ["chat"]);
}

#[test]
fn json_is_kept_as_it_was_sent() {
    let server = Server::start();
    let values = r#"{"intValue":9007199254740993},{"intValue":"7"},{"doubleValue":"NaN"},{"arrayValue":{}},{},
        {"stringValue":" two  blanks\n\ud83d"}"#;
    let body = format!(
        "\r\n {{\"resourceSpans\":[{{\"future\":1,\"scopeSpans\":[{{\"spans\":[{{\"kind\":\"SPAN_KIND_CLIENT\",\r\n\
         \"status\":null,\"attributes\":[{{\"key\":\"k\",\"value\":{{\"arrayValue\":{{\"values\":[{values}]}}}}}}]}}]}}]}}]}}\n"
    );
    assert_eq!(
        server.post("/v1/traces", &[JSON], body.as_bytes()).status,
        200
    );
    assert_eq!(
        fs::read_to_string(&server.out).unwrap(),
        body.lines().map(str::trim).collect::<String>() + "\n"
    );
}

#[test]
fn binary_values_get_their_standard_spelling() {
    let attribute = |value| KeyValue {
        key: "k".into(),
        value: Some(AnyValue { value }),
        ..KeyValue::default()
    };
    let values = [f64::NAN, 0.5, f64::NEG_INFINITY].map(|number| AnyValue {
        value: Some(Value::DoubleValue(number)),
    });
    let attributes = vec![
        attribute(Some(Value::StringValue(r#"{"doubleValue":null}"#.into()))),
        attribute(Some(Value::IntValue(i64::MIN))),
        attribute(Some(Value::BytesValue(vec![0xff, 0]))),
        attribute(None),
        attribute(Some(Value::ArrayValue(ArrayValue {
            values: values.into(),
        }))),
    ];
    let events = vec![Event {
        attributes: vec![attribute(Some(Value::DoubleValue(f64::INFINITY)))],
        ..Event::default()
    }];
    let server = Server::start();
    server.export(
        request_of(Span {
            attributes,
            events,
            end_time_unix_nano: u64::MAX,
            ..span("chat")
        }),
        false,
    );

    let span = server.lines()[0].pointer(FIRST_SPAN).unwrap().clone();
    let values: Json = span["attributes"]
        .as_array()
        .unwrap()
        .iter()
        .map(|entry| entry["value"].clone())
        .collect();
    let expected = json!([
        {"stringValue": r#"{"doubleValue":null}"#},
        {"intValue": "-9223372036854775808"},
        {"bytesValue": "/wA="},
        {},
        {"arrayValue": {"values": [{"doubleValue": "NaN"}, {"doubleValue": 0.5}, {"doubleValue": "-Infinity"}]}},
    ]);
    assert_eq!(values, expected);
    assert_eq!(
        span["events"][0]["attributes"][0]["value"],
        json!({"doubleValue": "Infinity"})
    );
    assert_eq!(span["endTimeUnixNano"], "18446744073709551615");
}

#[test]
fn logs_are_kept_and_metrics_and_empty_requests_are_dropped() {
    let server = Server::start();
    assert_eq!(
        server
            .post("/v1/logs", &[PROTOBUF], &logs().encode_to_vec())
            .status,
        200
    );
    assert_eq!(
        server
            .post("/v1/logs", &[JSON], &serde_json::to_vec(&logs()).unwrap())
            .status,
        200
    );
    assert_eq!(
        server
            .post("/v1/metrics", &[JSON], br#"{"resourceMetrics":[{}]}"#)
            .status,
        200
    );
    assert_eq!(server.post("/v1/traces", &[JSON], b"{}").status, 200);
    assert_eq!(server.post("/v1/traces", &[PROTOBUF], b"").status, 200);
    block_on(async {
        LogsServiceClient::connect(server.url())
            .await
            .unwrap()
            .export(logs())
            .await
            .unwrap();
        let mut metrics = MetricsServiceClient::connect(server.url()).await.unwrap();
        metrics
            .export(ExportMetricsServiceRequest::default())
            .await
            .unwrap();
    });
    assert_same_exports(
        server.lines(),
        vec![serde_json::to_value(logs()).unwrap(); 3],
    );
    let status = server.receiver.status();
    assert_eq!((status.spans(), status.log_records()), (0, 3));
}

#[test]
fn a_vendors_prefix_may_stand_before_the_path() {
    let server = Server::start();
    let answer = server.post("/api/public/otel/v1/traces", &[JSON], &json_traces("chat"));
    assert_eq!(answer.status, 200);
    assert_eq!(server.names(), ["chat"]);
}

#[test]
fn the_bare_address_tells_traces_from_logs() {
    let server = Server::start();
    server.post("/", &[PROTOBUF], &traces("chat").encode_to_vec());
    server.post("/", &[PROTOBUF], &logs().encode_to_vec());
    server.post("/", &[JSON], &json_traces("chat"));
    server.post("/", &[JSON], &serde_json::to_vec(&logs()).unwrap());
    let pair = [
        serde_json::to_value(traces("chat")).unwrap(),
        serde_json::to_value(logs()).unwrap(),
    ];
    assert_same_exports(server.lines(), [pair.clone(), pair].concat());
}

#[test]
fn bad_requests_get_their_status_and_leave_no_line() {
    let server = Server::start();
    let cases: [(&str, &[&str], &[u8], u16); 13] = [
        ("/v1/traces", &[PROTOBUF], b"\x0a\x7fshort", 400),
        ("/v1/traces", &[PROTOBUF, GZIP], b"not gzip", 400),
        ("/v1/traces", &[JSON], br#"{"resourceSpans":["#, 400),
        ("/v1/traces", &[JSON], b"{}\n{}", 400),
        ("/v1/traces", &[JSON], b"[]", 400),
        ("/v1/traces", &[JSON], b"{\"a\":\"\xff\"}", 400),
        ("/v1/traces", &[JSON], br#"{"resourceSpans":7}"#, 400),
        (
            "/v1/traces",
            &[JSON],
            br#"{"resourceSpans":[{"scopeSpans":[{"spans":[{"spanId":7}]}]}]}"#,
            400,
        ),
        ("/v1/traces", &[JSON], br#"{"resourceLogs":[]}"#, 400),
        ("/v1/traces", &["Content-Type: text/plain"], b"{}", 415),
        ("/v1/traces", &[], b"{}", 415),
        ("/v1/traces", &[JSON, "Content-Encoding: br"], b"{}", 415),
        ("/v2/spans", &[JSON], b"{}", 404),
    ];
    for (path, headers, body, expected) in cases {
        assert_eq!(
            server.post(path, headers, body).status,
            expected,
            "{}",
            body.escape_ascii()
        );
    }
    let status = server.receiver.status();
    assert_eq!((status.bytes(), status.rejected()), (0, 13));
    assert!(status.last_rejection().unwrap().contains("/v2/spans"));

    let answer = answer(&server.begin("GET /v1/traces", &[]));
    assert!(answer.status == 405 && answer.headers.contains("allow: POST"));
    assert!(server.lines().is_empty());
}

#[test]
fn errors_are_explained_in_the_encoding_of_the_request() {
    let server = Server::start();
    let error: Json =
        serde_json::from_slice(&server.post("/v1/traces", &[JSON], b"{").body).unwrap();
    assert_eq!(error["code"], Code::InvalidArgument as i32);
    assert!(
        error["message"]
            .as_str()
            .unwrap()
            .starts_with("not OTLP/JSON")
    );
    let error = server.post("/v1/traces", &[PROTOBUF], b"{").body;
    assert!(
        matches!(&error[..], [0x08, 3, 0x12, _, message @ ..] if message.starts_with(b"not OTLP"))
    );

    for body in [&b"\0\0\0\0\x01{"[..], b"\0\0\0\0\x09", b"\x01\0\0\0\0", b""] {
        let path = "/opentelemetry.proto.collector.trace.v1.TraceService/Export";
        assert!(
            server
                .post(path, &["Content-Type: application/grpc"], body)
                .headers
                .contains("grpc-status: 3")
        );
    }
}

#[test]
fn the_size_limit_holds_before_and_after_decompression() {
    let server = Server::start();
    let huge = traces(&"x".repeat(REQUEST_LIMIT));
    let body = huge.encode_to_vec();
    assert_eq!(server.post("/v1/traces", &[PROTOBUF], &body).status, 413);
    assert_eq!(
        server
            .post("/v1/traces", &[PROTOBUF, GZIP], &gzip(&body))
            .status,
        413
    );
    assert_eq!(server.export(huge, false), Code::ResourceExhausted);
    assert!(server.lines().is_empty());
    // Past the 4 MiB at which gRPC libraries stop by default.
    assert_eq!(server.export(traces(&"x".repeat(5 << 20)), false), Code::Ok);
}

#[test]
fn a_small_request_that_would_fill_memory_is_too_large() {
    let field = |key: u8, inner: Vec<u8>| [vec![key], inner.encode_to_vec().split_off(1)].concat();
    let empty_spans = b"\x12\x00".repeat(2_000_000);
    let body = field(0x0a, field(0x12, empty_spans));
    assert_eq!(
        Server::start()
            .post("/v1/traces", &[PROTOBUF], &body)
            .status,
        413
    );
}

#[test]
fn clients_are_told_to_retry_while_the_memory_budget_is_taken() {
    let server = Server::start();
    let (length, most) = (
        format!("Content-Length: {REQUEST_LIMIT}"),
        vec![0; REQUEST_LIMIT - 1],
    );
    let mut streams: Vec<_> = (0..6)
        .map(|_| server.begin("POST /v1/metrics", &[PROTOBUF, &length]))
        .collect();
    streams
        .iter_mut()
        .for_each(|stream| stream.write_all(&most).unwrap());
    let finish = |mut stream: TcpStream| {
        stream
            .write_all(&[0])
            .map(|()| answer(&stream).status)
            .unwrap()
    };
    let statuses: Vec<_> = streams.into_iter().rev().map(finish).collect();
    assert!(
        statuses.contains(&503) && statuses.contains(&200),
        "{statuses:?}"
    );
    assert_eq!(server.post_span("later", &[]).status, 200);
}

#[test]
fn concurrent_lines_stay_whole_even_from_two_receivers() {
    let first = Server::start();
    let second = Server::with(|options| options.out = first.out.clone());
    let name = "x".repeat(20_000);
    std::thread::scope(|scope| {
        for server in [&first, &second].repeat(4) {
            scope.spawn(|| {
                (0..20).for_each(|_| assert_eq!(server.post_span(&name, &[]).status, 200))
            });
        }
    });
    assert_eq!(first.names(), [name.as_str(); 160]);
}

#[test]
fn a_token_is_required_on_both_transports() {
    let server = Server::with(|options| options.token = Some("sesame".into()));
    for header in [
        "X: y",
        "Authorization: Bearer sesam",
        "Authorization: Bearer sesame2",
        "Authorization: sesame",
    ] {
        assert_eq!(server.post_span("refused", &[header]).status, 401);
    }
    assert_eq!(
        server.export(traces("refused"), false),
        Code::Unauthenticated
    );

    assert_eq!(
        server
            .post_span(
                "http",
                &["Authorization: bearer sesame", "Host: traces.example"]
            )
            .status,
        200
    );
    let mut request = tonic::Request::new(traces("grpc"));
    request
        .metadata_mut()
        .insert("authorization", "Bearer sesame".parse().unwrap());
    assert_eq!(server.export(request, false), Code::Ok);
    assert_eq!(server.names(), ["http", "grpc"]);
}

#[test]
fn web_pages_cannot_post() {
    let server = Server::start();
    for header in [
        "Origin: https://page.example",
        "Origin: null",
        "Host: page.example:4318",
        "Host: localhost.example",
    ] {
        assert_eq!(
            server.post_span("refused", &[header]).status,
            403,
            "{header}"
        );
    }
    let preflight = answer(&server.begin("OPTIONS /v1/traces", &["Origin: https://page.example"]));
    assert!(preflight.status == 403 && !preflight.headers.contains("access-control"));
    assert!(server.lines().is_empty());
    for header in [
        "Host: localhost:4318",
        "Host: [::1]:4318",
        "Host: host.docker.internal",
    ] {
        assert_eq!(server.post_span("local", &[header]).status, 200, "{header}");
    }
}

#[test]
fn a_start_that_fails_names_the_flag_and_creates_nothing() {
    let folder = TempDir::new().unwrap();
    let out = folder.path().join("new/traces.jsonl");
    let taken = TcpListener::bind(any_port()).unwrap();
    let mut busy = options(&out, any_port());
    busy.addresses.push(Endpoint {
        address: taken.local_addr().unwrap(),
        flag: "--grpc",
    });
    let error = start_error(busy);
    assert!(
        error.contains("in use") && error.contains("--grpc"),
        "{error}"
    );

    let error = start_error(options(&out, SocketAddr::from(([0, 0, 0, 0], 0))));
    assert!(
        ["--http", "--token", "--insecure"]
            .iter()
            .all(|flag| error.contains(flag)),
        "{error}"
    );
    assert_eq!(
        start_error(ReceiverOptions {
            token: Some(String::new()),
            ..options(&out, any_port())
        }),
        "--token is empty"
    );
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

#[test]
fn a_compressed_file_is_not_appended_to() {
    let folder = TempDir::new().unwrap();
    let out = folder.path().join("traces.jsonl.gz");
    fs::write(&out, gzip(b"{}\n")).unwrap();
    assert!(start_error(options(&out, any_port())).contains("compressed"));
}

#[test]
fn a_torn_line_is_ended_before_the_next() {
    let server = Server::with(|options| fs::write(&options.out, "{}\n{\"resourceSp").unwrap());
    server.post_span("chat", &[]);
    let text = fs::read_to_string(&server.out).unwrap();
    let line = text
        .strip_prefix("{}\n{\"resourceSp\n")
        .unwrap()
        .strip_suffix('\n')
        .unwrap();
    assert_same_exports(
        vec![serde_json::from_str(line).unwrap()],
        vec![serde_json::to_value(traces("chat")).unwrap()],
    );
}

#[test]
fn shutdown_waits_for_a_request_that_is_on_its_way() {
    let server = Server::start();
    let (address, body) = (server.receiver.addresses()[0], json_traces("last"));
    let length = format!("Content-Length: {}", body.len());
    let mut stream = server.begin("POST /v1/traces", &[JSON, &length, "Expect: 100-continue"]);
    assert_eq!(answer(&stream).status, 100);
    let mut idle = TcpStream::connect(address).unwrap();

    let shutdown = std::thread::spawn(|| server.receiver.shutdown());
    // The idle connection closes once the shutdown has begun.
    idle.read_to_end(&mut Vec::new()).ok();
    stream.write_all(&body).unwrap();
    assert_eq!(answer(&stream).status, 200);
    shutdown.join().unwrap();
    assert_eq!(lines(&server.out).len(), 1);
}

#[cfg(unix)]
mod unix {
    use std::os::unix::fs::PermissionsExt;
    use std::process::Command;

    use tracetail::receiver::child::Launch;

    use super::*;

    /// For tests that change the whole process: runs the calling test again in one of its own, after the shell
    /// commands in `setup`. Returns whether this is that process.
    fn is_isolated(setup: &str) -> bool {
        if std::env::var_os("TRACETAIL_TEST_ISOLATED").is_some() {
            return true;
        }
        let output = Command::new("sh")
            .args(["-c", &format!("{setup}\nexec \"$0\" --exact \"$1\"")])
            .arg(std::env::current_exe().unwrap())
            .arg(std::thread::current().name().unwrap())
            .env("TRACETAIL_TEST_ISOLATED", "1")
            .output()
            .unwrap();
        assert!(
            String::from_utf8_lossy(&output.stdout).contains("ok. 1 passed"),
            "{output:?}"
        );
        false
    }

    fn run_script(script: &str) -> i32 {
        let words = ["sh".into(), "-c".into(), script.into()];
        let endpoint = SocketAddr::from(([127, 0, 0, 1], 9));
        Launch::new(&words, endpoint, false).unwrap().run().unwrap()
    }

    #[test]
    fn new_files_and_folders_are_private() {
        let server =
            Server::with(|options| options.out = options.out.with_file_name("new/traces.jsonl"));
        let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
        assert_eq!(
            (mode(&server.out), mode(server.out.parent().unwrap())),
            (0o600, 0o700)
        );
    }

    #[test]
    fn a_deleted_file_is_made_again() {
        let server = Server::start();
        fs::remove_file(&server.out).unwrap();
        server.post_span("chat", &[]);
        assert_eq!(server.names(), ["chat"]);
    }

    #[test]
    fn after_a_rotation_lines_go_to_the_new_file() {
        let server = Server::start();
        let backup = server.out.with_extension("jsonl.1");
        server.post_span("before", &[]);
        fs::rename(&server.out, &backup).unwrap();
        fs::write(&server.out, "").unwrap();
        server.post_span("after", &[]);
        assert_eq!(server.names(), ["after"]);
        assert_eq!(lines(&backup).len(), 1);
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn a_full_disk_is_retryable_and_shown() {
        let server = Server::with(|options| options.out = "/dev/full".into());
        let answer = server.post_span("chat", &[]);
        assert!(answer.status == 503 && answer.headers.contains("retry-after: 1"));
        assert_eq!(server.export(traces("chat"), false), Code::Unavailable);
        let status = server.receiver.status();
        assert!(status.write_error().unwrap().contains("No space left"));
        assert_eq!((status.spans(), status.rejected()), (0, 2));
    }

    #[test]
    fn a_write_that_fails_halfway_is_taken_back() {
        if is_isolated("trap '' XFSZ; ulimit -f 64") {
            let server = Server::start();
            server.post_span("before", &[]);
            assert_eq!(server.post_span(&"x".repeat(100_000), &[]).status, 503);
            assert!(server.receiver.status().write_error().is_some());
            server.post_span("after", &[]);
            assert_eq!(server.names(), ["before", "after"]);
            assert_eq!(server.receiver.status().write_error(), None);
        }
    }

    #[test]
    fn the_child_sees_only_this_receiver_and_its_status_is_returned() {
        if is_isolated(
            "export OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=vendor OTEL_EXPORTER_OTLP_HEADERS=key=secret",
        ) {
            let seen = "$OTEL_EXPORTER_OTLP_TRACES_ENDPOINT$OTEL_EXPORTER_OTLP_HEADERS";
            assert_eq!(
                run_script(&format!("test \"{seen}\" = http://127.0.0.1:9 && exit 7")),
                7
            );
            assert_eq!(run_script("kill -KILL $$"), 128 + 9);
            let launch = Launch::new(&["./no-such-program".into()], any_port(), false);
            let error = launch.unwrap().run().unwrap_err();
            assert_eq!(error.to_string(), "cannot run ./no-such-program");
        }
    }

    #[test]
    fn a_signal_is_passed_to_the_child() {
        if is_isolated("") {
            assert_eq!(run_script("kill -TERM $PPID; exec sleep 60"), 128 + 15);
        }
    }
}
