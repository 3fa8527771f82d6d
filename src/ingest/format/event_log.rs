//! Rows of the runtime's own event log.

use super::json::Cursor;
use super::records::{self, Problem, Records, Suspicion};
use super::time::read_time;
use super::{Chunk, TraceId, Value};
use crate::base::Nanos;
use crate::base::intern::Name;
use crate::base::text::{clip, suggestion};

const EVENTS: [&str; 4] = ["turn", "tool_call", "llm_call", "counters"];

#[derive(Clone, Debug, Hash)]
pub struct Row {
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

pub fn read(chunk: &Chunk) -> (Vec<Row>, Vec<Problem>) {
    let (mut rows, mut faults) = (Vec::new(), Vec::new());
    let mut records = Records::new(&chunk.bytes);
    while let Some(start) = records.next(&mut faults) {
        let mut cursor = Cursor::at(&chunk.bytes, start);
        match cursor.value() {
            Ok(value) => {
                for object in if let Value::Json([b'[', ..]) = value {
                    value.elements()
                } else {
                    vec![value]
                } {
                    match read_row(object) {
                        Ok(row) => rows.push(row),
                        Err(cause) => faults.push((
                            super::json::offset_in(&chunk.bytes, value.bytes()),
                            Suspicion::Span,
                            cause,
                        )),
                    }
                }
                records.accept(cursor.position());
            }
            Err(fault) => drop(records.reject(start, &fault, &mut faults)),
        }
    }
    (rows, records::locate(faults, chunk))
}

fn read_row(object: Value<'_>) -> Result<Row, String> {
    let members = object.members();
    let get = |name: &str| {
        let member = members
            .iter()
            .rfind(|(key, _)| key.eq_ignore_ascii_case(name.as_bytes()));
        member
            .map(|(_, value)| *value)
            .filter(|value| value.is_set())
    };
    let count = |name: &str| {
        let whole = |value: Value<'_>| {
            value.whole().ok_or_else(|| {
                format!(
                    "`{name}` is `{}`, not a whole number",
                    clip(&value.text(), 40)
                )
            })
        };
        get(name).map(whole).transpose()
    };
    let figures = || -> Result<Figures, String> {
        Ok(Figures {
            turns: count("turns")?,
            tool_calls: count("tool_calls")?,
            input_tokens: count("input_tokens")?,
            output_tokens: count("output_tokens")?,
        })
    };
    let conversation = get("conversation_id").ok_or("an event with no `conversation_id`")?;
    let event = match get("event")
        .ok_or("a row with no `event`")?
        .text()
        .trim()
        .to_lowercase()
        .as_str()
    {
        "turn" => RuntimeEvent::Turn,
        "tool_call" => RuntimeEvent::ToolCall {
            id: get("call_id").map(|id| id.text().into()),
            tool: get("tool").map(|tool| Name::new(&tool.text())),
            attempt: count("attempt")?,
        },
        "llm_call" => RuntimeEvent::LlmCall {
            response: get("response_id").map_or(0, |id| id.digest()),
            figures: figures()?,
        },
        "counters" => RuntimeEvent::Counters(figures()?),
        other => {
            return Err(format!(
                "unknown event `{}`{}",
                clip(other, 40),
                suggestion(other, EVENTS)
            ));
        }
    };
    Ok(Row {
        conversation: Name::new(&conversation.text()),
        turn_index: count("turn_index")?
            .map(u32::try_from)
            .transpose()
            .map_err(|_| "`turn_index` is too large")?,
        time: get("time_unix_nano")
            .map_or(0, |time| time.whole().unwrap_or_else(|| read_time(time))),
        trace: TraceId::read(get("trace_id").unwrap_or_default()),
        event,
    })
}
