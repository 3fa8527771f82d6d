//! An agent that keeps its history as a real one does, against a provider with a prefix cache.

use serde_json::{Value as Json, json};

use super::spans::Span;

const CACHE_LIFETIME_MS: u64 = 300_000;

pub struct Agent {
    pub system: String,
    pub tools: Vec<&'static str>,
    pub model: &'static str,
    pub history: Vec<Json>,
    pub has_content: bool,
    pub has_tool_spans: bool,
    pub spans: Vec<Span>,
    /// In milliseconds.
    pub now: u64,
    conversation: u64,
    trace: u64,
    turn_start: u64,
    /// Each request's model, time and prompt.
    cache: Vec<(&'static str, u64, String)>,
}

fn text(role: &str, words: &str) -> Json {
    json!({"role": role, "parts": [{"type": "text", "content": words}]})
}

impl Agent {
    /// Its system prompt has about 2,000 tokens.
    pub fn new(conversation: u64) -> Self {
        Self {
            system: format!("You are Ada.\n{}", "Be kind and brief.\n".repeat(420)),
            tools: vec!["lookup", "track"],
            model: "gpt-4.1",
            history: Vec::new(),
            has_content: true,
            has_tool_spans: true,
            spans: Vec::new(),
            now: conversation * 10_000_000,
            conversation,
            trace: conversation * 1000 + 1,
            turn_start: 0,
            cache: Vec::new(),
        }
    }

    fn span(&mut self, operation: &str, millis: u64) -> Span {
        self.now += millis + 1;
        let times = [self.now - millis, self.now];
        Span::new(
            self.trace,
            self.conversation << 16 | (self.spans.len() as u64 + 2),
            1,
            operation,
            times,
        )
    }

    /// Changes the span that was made last.
    pub fn with(&mut self, key: &str, value: impl Into<Json>) -> &mut Self {
        self.spans.last_mut().unwrap().0[key] = value.into();
        self
    }

    pub fn hear(&mut self, question: &str) -> &mut Self {
        self.turn_start = self.now;
        self.history.push(text("user", question));
        self
    }

    fn request(&mut self, answer: Json) {
        let definitions: Json = self
            .tools
            .iter()
            .map(|name| json!({"name": name}))
            .collect();
        let messages = Json::from(self.history.clone()).to_string();
        let prompt = format!("{definitions}{}{messages}", self.system);
        let warm = self
            .cache
            .iter()
            .filter(|(model, time, _)| *model == self.model && self.now - time < CACHE_LIFETIME_MS);
        let shared = warm.map(|(.., old)| {
            old.bytes()
                .zip(prompt.bytes())
                .take_while(|(a, b)| a == b)
                .count()
        });
        let cached = shared.max().unwrap_or(0) as u64 / 4 / 128 * 128;
        let mut span = self.span("chat", 900).tokens(prompt.len() as u64 / 4, 20);
        span = span.with("gen_ai.request.model", self.model);
        span = span.with(
            "gen_ai.usage.cache_read.input_tokens",
            if cached >= 1024 { cached } else { 0 },
        );
        if self.has_content {
            span = span
                .with("gen_ai.system_instructions", self.system.clone())
                .with("gen_ai.tool.definitions", definitions.to_string())
                .with("gen_ai.input.messages", messages)
                .with("gen_ai.output.messages", json!([answer]).to_string());
        }
        self.spans.push(span);
        self.cache.push((self.model, self.now, prompt));
        self.history.push(answer);
    }

    /// A request that fails.
    pub fn is_refused(&mut self, error: &str) -> &mut Self {
        let span = self
            .span("chat", 50)
            .with("gen_ai.request.model", self.model);
        self.spans.push(span.with("error.type", error));
        self
    }

    /// A request, and the call that it asks for.
    pub fn call(&mut self, tool: &str, arguments: Json, result: impl Into<Json>) -> &mut Self {
        self.call_for(30, tool, arguments, result)
    }

    pub fn call_for(
        &mut self,
        millis: u64,
        tool: &str,
        arguments: Json,
        result: impl Into<Json>,
    ) -> &mut Self {
        let (id, result) = (format!("call_{}", self.spans.len()), result.into());
        let call = json!({"type": "tool_call", "id": id, "name": tool, "arguments": arguments});
        self.request(json!({"role": "assistant", "parts": [call]}));
        let mut span = self.span("execute_tool", millis).call(tool, &id);
        if self.has_content {
            span = span.with("gen_ai.tool.call.arguments", arguments.to_string());
            span = span.with("gen_ai.tool.call.result", result.to_string());
        }
        if self.has_tool_spans {
            self.spans.push(span);
        }
        let answer = json!({"type": "tool_call_response", "id": id, "response": result});
        self.history
            .push(json!({"role": "tool", "parts": [answer]}));
        self
    }

    pub fn say(&mut self, answer: &str) -> &mut Self {
        self.request(text("assistant", answer));
        self
    }

    pub fn end_turn(&mut self) -> &mut Self {
        let agent = Span::new(
            self.trace,
            1,
            0,
            "invoke_agent",
            [self.turn_start, self.now + 1],
        );
        let agent = agent.with("gen_ai.agent.name", "ada");
        self.spans
            .push(agent.with("gen_ai.conversation.id", format!("c{}", self.conversation)));
        self.trace += 1;
        self.now += 5000;
        self
    }
}

/// So many conversations, each given its number from 1.
pub fn fleet(size: u64, talk: impl Fn(&mut Agent, u64)) -> Vec<Span> {
    let conversation = |number| {
        let mut agent = Agent::new(number);
        talk(&mut agent, number);
        agent.spans
    };
    (1..=size).flat_map(conversation).collect()
}
