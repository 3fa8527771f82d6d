//! Joins the halves of LangSmith's runs. Its client **posts** a run when it starts, with its kind and inputs, and
//! **patches** it when it ends, with its outputs.
//!
//! A post passes as it is and is an unfinished span; its patch gains the post's members. All else passes unchanged.

use std::io::{self, BufRead, Read};

use foldhash::HashMap;
use memchr::{memchr, memmem};

use super::json::Cursor;
use super::{RECORD_LIMIT, Value};

/// At least so much is read at a time.
const STEP: usize = 64 << 10;

/// Whether a stream starts with a run as a client sends it, alone or in the body of a request. The runs that the
/// server gives back are whole, and have a `status`.
pub fn starts_with_halves(head: &[u8]) -> bool {
    if memmem::find(head, b"\"dotted_order\"").is_none()
        && memmem::find(head, b"\"run_type\"").is_none()
    {
        return false;
    }
    let start = memchr(b'{', head).unwrap_or(0);
    let Ok(first) = Cursor::at(head, start).value() else {
        return false;
    };
    let is_sent =
        |run: &Value<'_>| is_run(*run) && !(is_whole(*run) && run.get(&["status"]).is_set());
    halves(first).iter().any(is_sent)
}

/// Those in the body of a request, or else the value itself.
fn halves(value: Value<'_>) -> Vec<Value<'_>> {
    let mut sent = value.get(&["post"]).elements();
    sent.extend(value.get(&["patch"]).elements());
    sent.retain(|half| half.is_object());
    if sent.is_empty() { vec![value] } else { sent }
}

fn is_run(run: Value<'_>) -> bool {
    run.get(&["id"]).is_set() && run.get(&["dotted_order", "run_type"]).is_set()
}

fn is_whole(run: Value<'_>) -> bool {
    run.get(&["run_type"]).is_set() && run.get(&["end_time"]).is_set()
}

pub struct Joiner {
    reader: Box<dyn Read + Send>,
    /// What has been read and not yet converted.
    input: Vec<u8>,
    output: io::Cursor<Vec<u8>>,
    /// The runs that lack a half, by id.
    open: HashMap<Vec<u8>, Vec<u8>>,
}

impl Joiner {
    pub fn new(reader: Box<dyn Read + Send>) -> Self {
        Self {
            reader,
            input: Vec::new(),
            output: io::Cursor::default(),
            open: HashMap::default(),
        }
    }

    /// Converts all of the input but an object that `may_grow`. A broken line is left for the reader to report.
    fn convert(&mut self, may_grow: bool) -> Vec<u8> {
        let mut input = std::mem::take(&mut self.input);
        let mut output = Vec::new();
        let mut done = 0;
        while done < input.len() {
            let rest = &input[done..];
            let up_to = |sign| &rest[..memchr(sign, rest).unwrap_or(rest.len())];
            let unchanged = if rest[0] != b'{' {
                up_to(b'{')
            } else {
                match Cursor::new(rest).value() {
                    Ok(object) => {
                        output.extend(self.join_all(object));
                        done += object.bytes().len();
                        continue;
                    }
                    Err(fault) if fault.is_cut_short && may_grow => break,
                    Err(_) => up_to(b'\n'),
                }
            };
            output.extend_from_slice(unchanged);
            done += unchanged.len();
        }
        input.drain(..done);
        self.input = input;
        output
    }

    fn join_all(&mut self, object: Value<'_>) -> Vec<u8> {
        let halves = halves(object).into_iter();
        let runs: Vec<_> = halves.map(|half| self.join(half)).collect();
        runs.join(&b',')
    }

    fn join(&mut self, half: Value<'_>) -> Vec<u8> {
        let id = half.get(&["id"]).bytes();
        let run = match self.open.remove(id) {
            Some(earlier) => merged(Value::Json(&earlier), half),
            None => half.bytes().to_vec(),
        };
        if !id.is_empty() && !is_whole(Value::Json(&run)) {
            self.open.insert(id.to_vec(), run.clone());
        }
        run
    }
}

/// The members of both. Where both have a value, the later one counts.
fn merged(earlier: Value<'_>, later: Value<'_>) -> Vec<u8> {
    let mut members = later.members();
    members.retain(|(_, value)| *value != Value::Null);
    let given: foldhash::HashSet<_> = members.iter().map(|(key, _)| *key).collect();
    members.extend(
        earlier
            .members()
            .into_iter()
            .filter(|(key, _)| !given.contains(key)),
    );
    let spell = |(key, value): (&[u8], Value<'_>)| match value {
        Value::Null => [b"\"", key, b"\":null"].concat(),
        Value::String(text) => [b"\"", key, b"\":\"", text, b"\""].concat(),
        _ => [b"\"", key, b"\":", value.bytes()].concat(),
    };
    let members: Vec<_> = members.into_iter().map(spell).collect();
    [b"{", &*members.join(&b','), b"}"].concat()
}

impl Read for Joiner {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.output.fill_buf()?.is_empty() {
            // Doubling keeps the work on one large object linear.
            let wanted = STEP.max(self.input.len());
            // On an error, `WouldBlock` included, what was read stays in `input`.
            let read = self
                .reader
                .by_ref()
                .take(wanted as u64)
                .read_to_end(&mut self.input);
            let has_ended = matches!(read, Ok(length) if length < wanted);
            let converted = self.convert(!has_ended && self.input.len() <= RECORD_LIMIT);
            if converted.is_empty() && (has_ended || read.is_err()) {
                return read.map(|_| 0);
            }
            self.output = io::Cursor::new(converted);
        }
        self.output.read(buffer)
    }
}
