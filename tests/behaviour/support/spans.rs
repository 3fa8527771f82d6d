//! Spans as flat records, made to order or at random.

use fastrand::Rng;
use serde_json::{Value as Json, json};

const EPOCH: u64 = 1_700_000_000_000;

#[derive(Clone)]
pub struct Span(pub Json);

impl Span {
    /// Times are in milliseconds. A parent of 0 is none.
    pub fn new(trace: u64, id: u64, parent: u64, operation: &str, times: [u64; 2]) -> Self {
        let span = Self(json!({
            "trace_id": format!("{trace:032x}"), "span_id": format!("{id:016x}"), "parent_span_id": format!("{parent:016x}"), "name": operation,
            "start_time": (EPOCH + times[0]) * 1_000_000, "end_time": (EPOCH + times[1]) * 1_000_000,
        }));
        if operation == "POST" {
            span
        } else {
            span.with("gen_ai.operation.name", operation)
        }
    }

    pub fn with(mut self, key: &str, value: impl Into<Json>) -> Self {
        self.0[key] = value.into();
        self
    }

    pub fn tokens(self, input: u64, output: u64) -> Self {
        self.with("gen_ai.usage.input_tokens", input)
            .with("gen_ai.usage.output_tokens", output)
    }

    pub fn call(self, tool: &str, id: &str) -> Self {
        self.with("gen_ai.tool.name", tool)
            .with("gen_ai.tool.call.id", id)
    }

    pub fn says(self, question: &str, answer: &str) -> Self {
        let message = |role, text| {
            json!([{"role": role, "parts": [{"type": "text", "content": text}]}]).to_string()
        };
        self.with("gen_ai.input.messages", message("user", question))
            .with("gen_ai.output.messages", message("assistant", answer))
    }
}

pub fn lines(spans: &[Span]) -> String {
    spans.iter().map(|span| format!("{}\n", span.0)).collect()
}

/// A request, a call and then their agent, which alone has the conversation and the ordinal.
pub fn turn(conversation: &str, trace: u64, ordinal: u64, question: &str) -> [Span; 3] {
    let at = |from: u64, to: u64| [trace * 1000 + from, trace * 1000 + to];
    [
        Span::new(trace, 2, 1, "chat", at(1, 400))
            .with("gen_ai.request.model", "gpt-4o")
            .tokens(100, 10)
            .says(question, "Certainly."),
        Span::new(trace, 3, 1, "execute_tool", at(410, 800))
            .call("lookup", &format!("call_{trace}")),
        Span::new(trace, 1, 0, "invoke_agent", at(0, 900))
            .with("gen_ai.agent.name", "planner")
            .with("gen_ai.conversation.id", conversation)
            .with("gen_ai.turn.index", ordinal),
    ]
}

/// Distinct spans drawn from so few ids and names that every rule is met, and broken.
pub fn chaos(rng: &mut Rng, traces: u64) -> Vec<Span> {
    let operations = [
        "chat",
        "chat",
        "chat",
        "execute_tool",
        "execute_tool",
        "execute_tool",
        "invoke_agent",
        "invoke_agent",
        "invoke_workflow",
        "embeddings",
        "step",
        "POST",
    ];
    let mut spans = Vec::new();
    for trace in 1..=traces {
        let (size, base) = (rng.u64(1..12), rng.u64(..50) * 100);
        for id in 1..=size {
            let parent = if rng.u8(..8) == 0 {
                rng.u64(..size + 3)
            } else {
                rng.u64(..id)
            };
            let (start, operation) = (base + rng.u64(..60), *rng.choice(&operations).unwrap());
            let mut span = Span::new(trace, id, parent, operation, [start, start + rng.u64(..60)]);
            let is_tool = operation == "execute_tool";
            let choices: [(u8, &str, Json); 11] = [
                (
                    50,
                    "gen_ai.conversation.id",
                    format!("c{}", rng.u8(..2)).into(),
                ),
                (30, "gen_ai.turn.index", rng.u8(..30).into()),
                (
                    50,
                    "gen_ai.agent.name",
                    format!("agent{}", rng.u8(..3)).into(),
                ),
                (30, "gen_ai.agent.id", "a1".into()),
                (
                    if is_tool { 90 } else { 2 },
                    "gen_ai.tool.call.id",
                    format!("call_{}", rng.u8(..4)).into(),
                ),
                (
                    if is_tool { 95 } else { 2 },
                    "gen_ai.tool.name",
                    format!("tool{}", rng.u8(..2)).into(),
                ),
                (
                    if is_tool { 50 } else { 0 },
                    "gen_ai.tool.call.arguments",
                    format!(r#"{{"n":{}}}"#, rng.u8(..2)).into(),
                ),
                (
                    if is_tool { 5 } else { 60 },
                    "gen_ai.usage.input_tokens",
                    (100 * rng.u32(1..4)).into(),
                ),
                (30, "gen_ai.response.id", format!("r{}", rng.u8(..2)).into()),
                (
                    30,
                    "error.type",
                    if rng.u8(..4) == 0 {
                        "ApprovalRequired"
                    } else {
                        "timeout"
                    }
                    .into(),
                ),
                (10, "end_time", Json::Null),
            ];
            for (percent, key, value) in choices {
                span = if rng.u8(..100) < percent {
                    span.with(key, value)
                } else {
                    span
                };
            }
            spans.push(if operation == "chat" {
                span.with("gen_ai.request.model", "gpt-4o")
                    .says("Où est 東京?", "**There**.")
            } else {
                span
            });
        }
    }
    spans
}
