//! Binary OTLP, converted to OTLP/JSON lines so that one reader serves both.

use std::borrow::Cow;
use std::io::{self, Cursor, Read};
use std::ops::Range;

use crossbeam_channel::Sender;
use opentelemetry_proto::tonic::collector::logs::v1::ExportLogsServiceRequest;
use opentelemetry_proto::tonic::collector::metrics::v1::ExportMetricsServiceRequest;
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use prost::Message;
use rayon::prelude::*;
use zstd::zstd_safe;

use super::unpack::ZSTD_MAGIC;
use super::{RECORD_LIMIT, decode_budget, otlp_json};

/// This much input is converted at a time, on all cores.
const GULP: usize = 1 << 20;
/// No more messages are taken on once those in hand may unpack to this much.
const LOAD: usize = 32 << 20;
/// Of a field: its tag, and its length as a varint.
const LONGEST_HEADER: usize = 11;
/// Metrics are decoded only to recognise them, and are not weighed first.
const METRICS_LIMIT: usize = 8 << 20;

#[derive(Clone, Copy)]
pub(super) enum Framing {
    /// The Collector's file exporter: four bytes of length before each message.
    LengthPrefix,
    /// One request body, taken a resource at a time.
    Bare,
}

pub(super) struct Messages {
    reader: Box<dyn Read + Send>,
    framing: Framing,
    input: Vec<u8>,
    /// How much of `input` is done with.
    position: usize,
    output: Cursor<Vec<u8>>,
    /// Bytes of an oversized message that are yet to be dropped.
    excess: usize,
    count: usize,
    problems: Sender<String>,
}

impl Messages {
    pub fn new(reader: Box<dyn Read + Send>, framing: Framing, problems: Sender<String>) -> Self {
        Self {
            reader,
            framing,
            input: Vec::new(),
            position: 0,
            output: Cursor::default(),
            excess: 0,
            count: 0,
            problems,
        }
    }

    /// Where the payload starts and where the message ends, once its header is there.
    fn extent(&self, bytes: &[u8]) -> Option<(usize, usize)> {
        match self.framing {
            Framing::LengthPrefix => {
                Some((4, 4 + u32::from_be_bytes(*bytes.first_chunk()?) as usize))
            }
            Framing::Bare => {
                let mut rest = bytes.get(1..)?;
                let length = match prost::decode_length_delimiter(&mut rest) {
                    Ok(length) => length,
                    Err(_) if bytes.len() > LONGEST_HEADER => usize::MAX,
                    Err(_) => return None,
                };
                Some((0, length.saturating_add(bytes.len() - rest.len())))
            }
        }
    }

    fn report(&self, number: usize, cause: &str) {
        self.problems
            .send(format!("binary message {number}: {cause}"))
            .ok();
    }

    /// The number of the next whole message, and where its payload lies in `input`. Oversized ones are dropped.
    fn next_message(&mut self) -> Option<(usize, Range<usize>)> {
        loop {
            let dropped = self.excess.min(self.input.len() - self.position);
            self.position += dropped;
            self.excess -= dropped;
            let rest = &self.input[self.position..];
            let (start, end) = self.extent(rest)?;
            if end > RECORD_LIMIT {
                self.count += 1;
                self.excess = end;
                let limit = RECORD_LIMIT >> 20;
                self.report(
                    self.count,
                    &format!("it claims {end} bytes, over the limit of {limit} MiB"),
                );
            } else if end <= rest.len() {
                self.count += 1;
                let payload = self.position + start..self.position + end;
                self.position = payload.end;
                return Some((self.count, payload));
            } else {
                return None;
            }
        }
    }

    fn convert_whole_messages(&mut self) {
        let mut messages = Vec::new();
        let mut load = 0;
        while load < LOAD
            && messages.len() < 4 * rayon::current_num_threads()
            && let Some((number, payload)) = self.next_message()
        {
            load += unpacked_size(&self.input[payload.clone()]);
            messages.push((number, payload));
        }
        let input = &self.input;
        let lines: Vec<_> = messages
            .into_par_iter()
            .map(|(number, payload)| (number, convert(&input[payload])))
            .collect();
        let mut output = Vec::new();
        for (number, line) in lines {
            match line {
                Ok(mut line) => output.append(&mut line),
                Err(cause) => {
                    self.report(number, &cause);
                    // An empty line ends the read, so that reports are collected and do not pile up.
                    output.push(b'\n');
                }
            }
        }
        self.output = Cursor::new(output);
    }
}

impl Read for Messages {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let length = self.output.read(buffer)?;
            if length > 0 || buffer.is_empty() {
                return Ok(length);
            }
            let done = self.position;
            self.convert_whole_messages();
            if self.position > done {
                continue;
            }
            self.input.drain(..std::mem::take(&mut self.position));
            let before = self.input.len();
            let read = self
                .reader
                .by_ref()
                .take(GULP as u64)
                .read_to_end(&mut self.input);
            if self.input.len() == before {
                read?;
                if !std::mem::take(&mut self.input).is_empty() {
                    self.report(self.count + 1, "it is cut short");
                }
                return Ok(0);
            }
        }
    }
}

/// At most. The decoder holds a frame to the size that it declares.
fn unpacked_size(message: &[u8]) -> usize {
    if !message.starts_with(&ZSTD_MAGIC) {
        return message.len();
    }
    let is_one_frame = zstd_safe::find_frame_compressed_size(message) == Ok(message.len());
    match zstd_safe::get_frame_content_size(message) {
        Ok(Some(size)) if is_one_frame => size.min(RECORD_LIMIT as u64) as usize,
        _ => RECORD_LIMIT,
    }
}

fn unpack(message: &[u8]) -> Result<Cow<'_, [u8]>, String> {
    if !message.starts_with(&ZSTD_MAGIC) {
        return Ok(message.into());
    }
    let mut unpacked = Vec::new();
    zstd::Decoder::with_buffer(message)
        .and_then(|decoder| {
            decoder
                .take(RECORD_LIMIT as u64 + 1)
                .read_to_end(&mut unpacked)
        })
        .map_err(|error| format!("not valid zstd: {error}"))?;
    if unpacked.len() > RECORD_LIMIT {
        let limit = RECORD_LIMIT >> 20;
        return Err(format!("it unpacks to more than the limit of {limit} MiB"));
    }
    Ok(unpacked.into())
}

fn convert(message: &[u8]) -> Result<Vec<u8>, String> {
    let message = &*unpack(message)?;
    if message.starts_with(b"{") {
        return Ok([message.trim_ascii_end(), b"\n"].concat());
    }
    let weighed = |is_logs| {
        if decode_budget::is_excessive(message, is_logs, RECORD_LIMIT) {
            return Err("it has too many spans and attributes for one message");
        }
        Ok(message)
    };
    // Nothing says which signal a message holds, and one may decode as another: only spans have ids of these sizes.
    let traces = ExportTraceServiceRequest::decode(weighed(false)?);
    if let Ok(request) = &traces {
        let mut spans = request
            .resource_spans
            .iter()
            .flat_map(|resource| &resource.scope_spans)
            .flat_map(|scope| &scope.spans);
        if spans.any(|span| span.trace_id.len() == 16 && span.span_id.len() == 8) {
            return Ok(otlp_json::of_traces(request));
        }
    }
    match (ExportLogsServiceRequest::decode(weighed(true)?), traces) {
        (Ok(request), _) => Ok(otlp_json::of_logs(&request)),
        _ if message.len() <= METRICS_LIMIT
            && ExportMetricsServiceRequest::decode(message).is_ok() =>
        {
            Ok(b"{\"resourceMetrics\":[]}\n".to_vec())
        }
        (Err(error), Ok(_)) | (_, Err(error)) => Err(format!("not OTLP: {error}")),
    }
}
