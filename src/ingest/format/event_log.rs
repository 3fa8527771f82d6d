//! Rows of the runtime's own event log.

use super::json::Cursor;
use super::records::{self, RecordFault, Records, Suspicion};
use super::time::read_time;
use super::{Chunk, TraceId, Value};
use crate::base::intern::Name;
use crate::base::text::{clip, suggestion};
use crate::base::{Nanos, privacy};

const EVENTS: [&str; 4] = ["turn", "tool_call", "llm_call", "counters"];

#[derive(Clone, Debug, Hash)]
pub struct EventRow {
    pub conversation: Name,
    pub turn_index: Option<u32>,
    pub time: Nanos,
    pub trace: TraceId,
    pub event: RuntimeEvent,
}

#[derive(Clone, Debug, Hash)]
pub enum RuntimeEvent {
    Turn,
    ToolCall {
        id: Option<Box<str>>,
        tool: Option<Name>,
        attempt: Option<u64>,
    },
    /// `response` is the digest of the response id, or 0.
    LlmCall {
        response: u64,
        figures: Figures,
    },
    Counters(Figures),
}

/// What can be compared between the log and the spans. A figure that was never reported is `None`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize)]
pub struct Figures {
    pub turns: Option<u64>,
    pub tool_calls: Option<u64>,
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
}

impl Figures {
    pub fn values(self) -> [Option<u64>; 4] {
        [
            self.turns,
            self.tool_calls,
            self.input_tokens,
            self.output_tokens,
        ]
    }

    /// Each figure that this lacks is taken from `other`.
    pub fn or(self, other: Self) -> Self {
        Self::from(std::array::from_fn(|at| {
            self.values()[at].or(other.values()[at])
        }))
    }
}

impl From<[Option<u64>; 4]> for Figures {
    fn from([turns, tool_calls, input_tokens, output_tokens]: [Option<u64>; 4]) -> Self {
        Self {
            turns,
            tool_calls,
            input_tokens,
            output_tokens,
        }
    }
}

pub fn read(chunk: &Chunk) -> (Vec<EventRow>, Vec<RecordFault>) {
    let mut rows = Vec::new();
    let mut faults = Vec::new();
    let mut records = Records::new(&chunk.bytes);
    while let Some(start) = records.next(&mut faults) {
        let mut cursor = Cursor::at(&chunk.bytes, start);
        let objects = match cursor.value() {
            Ok(list @ Value::Json([b'[', ..])) => list.elements(),
            Ok(object) => vec![object],
            Err(fault) => {
                records.reject(start, &fault, &mut faults);
                continue;
            }
        };
        records.accept(cursor.position());
        for object in objects {
            match RowMembers(object.members()).row() {
                Ok(row) => rows.push(row),
                Err(cause) => faults.push((start, Suspicion::Span, cause)),
            }
        }
    }
    (rows, records::locate(faults, chunk))
}

/// The members of a row, whose keys may be in any letter case.
struct RowMembers<'a>(Vec<(&'a [u8], Value<'a>)>);

impl<'a> RowMembers<'a> {
    fn row(&self) -> Result<EventRow, String> {
        let conversation = self
            .get("conversation_id")
            .ok_or("an event with no `conversation_id`")?;
        let event = self.event()?;
        let turn_index = self.count("turn_index")?.map(u32::try_from).transpose();
        let time = self.get("time_unix_nano").unwrap_or_default();
        Ok(EventRow {
            conversation: Name::new(&conversation.text()),
            turn_index: turn_index.map_err(|_| "`turn_index` is too large")?,
            time: time.whole().unwrap_or_else(|| read_time(time)),
            trace: TraceId::read(self.get("trace_id").unwrap_or_default()),
            event,
        })
    }

    fn event(&self) -> Result<RuntimeEvent, String> {
        let name = self.get("event").ok_or("a row with no `event`")?;
        match name.text().trim().to_lowercase().as_str() {
            "turn" => Ok(RuntimeEvent::Turn),
            "tool_call" => Ok(RuntimeEvent::ToolCall {
                id: self.get("call_id").map(|id| id.text().into()),
                tool: self.get("tool").map(|tool| Name::new(&tool.text())),
                attempt: self.count("attempt")?,
            }),
            "llm_call" => Ok(RuntimeEvent::LlmCall {
                response: self.get("response_id").map_or(0, Value::digest),
                figures: self.figures()?,
            }),
            "counters" => Ok(RuntimeEvent::Counters(self.figures()?)),
            other => Err(format!(
                "unknown event {}{}",
                quoted(other),
                suggestion(other, EVENTS)
            )),
        }
    }

    fn figures(&self) -> Result<Figures, String> {
        Ok(Figures {
            turns: self.count("turns")?,
            tool_calls: self.count("tool_calls")?,
            input_tokens: self.count("input_tokens")?,
            output_tokens: self.count("output_tokens")?,
        })
    }

    fn count(&self, key: &str) -> Result<Option<u64>, String> {
        let Some(value) = self.get(key) else {
            return Ok(None);
        };
        match value.whole() {
            None => Err(format!(
                "`{key}` is {}, not a whole number",
                quoted(&value.text())
            )),
            whole => Ok(whole),
        }
    }

    fn get(&self, key: &str) -> Option<Value<'a>> {
        let mut members = self.0.iter();
        let (_, value) = members.rfind(|(own, _)| own.eq_ignore_ascii_case(key.as_bytes()))?;
        value.is_set().then_some(*value)
    }
}

/// `check` prints the causes of faults, so they hold no private text.
fn quoted(text: &str) -> String {
    format!("`{}`", clip(privacy::id(text), 40))
}
