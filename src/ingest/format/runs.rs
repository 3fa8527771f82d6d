//! Joins the halves of LangSmith's runs. Its client **posts** a run when it starts, with its kind and inputs, and
//! **patches** it when it ends, with its outputs.
//!
//! Each line stays one line. A post passes as it is and is an unfinished span; its patch gains the post's members.

use std::io::{self, BufRead, BufReader, Read};

use foldhash::HashMap;

use super::json::Cursor;
use super::{RECORD_LIMIT, Value};

/// Whether a stream starts with half of a run, or with the body of a request that sends several.
pub fn starts_with_halves(head: &[u8]) -> bool {
    let mentions = |key: &str| memchr::memmem::find(head, key.as_bytes()).is_some();
    if !mentions("\"dotted_order\"") && !mentions("\"run_type\"") {
        return false;
    }
    let Ok(first) = Cursor::new(head).value() else {
        return false;
    };
    let is_one_line = !first.bytes().contains(&b'\n');
    is_one_line
        && halves(first)
            .iter()
            .any(|run| is_run(*run) && !is_whole(*run))
}

fn halves(line: Value<'_>) -> Vec<Value<'_>> {
    let sent = [
        line.get(&["post"]).elements(),
        line.get(&["patch"]).elements(),
    ]
    .concat();
    if sent.is_empty() { vec![line] } else { sent }
}

fn is_run(run: Value<'_>) -> bool {
    run.get(&["id"]).is_set() && run.get(&["dotted_order", "run_type"]).is_set()
}

fn is_whole(run: Value<'_>) -> bool {
    run.get(&["run_type"]).is_set() && run.get(&["end_time"]).is_set()
}

pub struct Joiner {
    reader: BufReader<Box<dyn Read + Send>>,
    /// As much of the next line as has come.
    line: Vec<u8>,
    output: io::Cursor<Vec<u8>>,
    /// The runs that lack a half, by id.
    open: HashMap<Vec<u8>, Vec<u8>>,
}

impl Joiner {
    pub fn new(reader: Box<dyn Read + Send>) -> Self {
        Self {
            reader: BufReader::with_capacity(64 << 10, reader),
            line: Vec::new(),
            output: io::Cursor::default(),
            open: HashMap::default(),
        }
    }

    /// A line that is not one whole value is left for the reader to report.
    fn convert(&mut self, line: Vec<u8>) -> Vec<u8> {
        let mut cursor = Cursor::new(&line);
        let value = match cursor.value() {
            Ok(value) if line[cursor.position()..].trim_ascii().is_empty() => value,
            _ => return line,
        };
        let runs: Vec<_> = halves(value)
            .into_iter()
            .map(|half| self.join(half))
            .collect();
        let mut converted = runs.join(&b' ');
        converted.push(b'\n');
        converted
    }

    fn join(&mut self, half: Value<'_>) -> Vec<u8> {
        let id = half.get(&["id"]).bytes();
        let run = match self.open.remove(id) {
            Some(earlier) => merged(Value::Json(&earlier), half),
            None if half.is_object() => half.bytes().to_vec(),
            None => return half.to_json().to_string().into_bytes(),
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
        if self.output.fill_buf()?.is_empty() {
            // On an error, `WouldBlock` included, what was read stays in `line`.
            let room = RECORD_LIMIT.saturating_sub(self.line.len()) + 1;
            self.reader
                .by_ref()
                .take(room as u64)
                .read_until(b'\n', &mut self.line)?;
            let line = std::mem::take(&mut self.line);
            self.output = io::Cursor::new(self.convert(line));
        }
        self.output.read(buffer)
    }
}
