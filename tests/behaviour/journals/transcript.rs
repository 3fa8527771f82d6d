//! Writes the rows of a Claude Code session, a second apart.

use serde_json::{Value as Json, json};

use super::at;

#[derive(Clone)]
pub struct Transcript {
    pub rows: Vec<Json>,
    /// The row that the next one follows.
    pub leaf: Json,
    session: &'static str,
    agent: Option<&'static str>,
    second: u32,
}

impl Transcript {
    pub fn new(session: &'static str) -> Self {
        Self {
            rows: Vec::new(),
            leaf: Json::Null,
            session,
            agent: None,
            second: 0,
        }
    }

    /// A sub-agent's file that starts now.
    pub fn sub_agent(&self, agent: &'static str) -> Self {
        Self {
            agent: Some(agent),
            second: self.second,
            ..Self::new(self.session)
        }
    }

    /// A later session that starts with a copy of this one.
    pub fn fork(&self, session: &'static str) -> Self {
        let mut fork = self.clone();
        fork.session = session;
        fork.second += 100;
        fork.rows.retain(|row| row["uuid"].is_string());
        for row in &mut fork.rows {
            row["sessionId"] = session.into();
        }
        fork
    }

    /// Returns the row, for changes.
    pub fn add(&mut self, kind: &str, mut row: Json) -> &mut Json {
        self.second += 1;
        let uuid = format!("{}-{}", self.agent.unwrap_or(self.session), self.second);
        row["parentUuid"] = std::mem::replace(&mut self.leaf, uuid.clone().into());
        row["uuid"] = uuid.into();
        row["type"] = kind.into();
        row["sessionId"] = self.session.into();
        row["isSidechain"] = self.agent.is_some().into();
        row["timestamp"] = at(self.second).into();
        row["cwd"] = "/home/dev/shop".into();
        if let Some(agent) = self.agent {
            row["agentId"] = agent.into();
        }
        self.rows.push_mut(row)
    }

    pub fn prompt(&mut self, text: &str) -> &mut Json {
        self.add(
            "user",
            json!({"message": {"role": "user", "content": text}}),
        )
    }

    fn block(&mut self, id: &str, [input, output]: [u32; 2], block: Json, stop: &str) -> &mut Json {
        let message = json!({
            "id": id,
            "model": "claude-sonnet-4-5",
            "content": [block],
            "stop_reason": stop,
            "usage": {"input_tokens": input, "output_tokens": output},
        });
        self.add(
            "assistant",
            json!({"message": message, "requestId": format!("req-{id}")}),
        )
    }

    pub fn answer(&mut self, id: &str, tokens: [u32; 2], text: &str) -> &mut Json {
        self.block(
            id,
            tokens,
            json!({"type": "text", "text": text}),
            "end_turn",
        )
    }

    pub fn call(&mut self, id: &str, tokens: [u32; 2], call: &str, tool: &str) -> &mut Json {
        let block =
            json!({"type": "tool_use", "id": call, "name": tool, "input": {"command": call}});
        self.block(id, tokens, block, "tool_use")
    }

    pub fn result(&mut self, call: &str, text: &str) -> &mut Json {
        let is_error = text.starts_with("Exit code");
        let block = json!({"type": "tool_result", "tool_use_id": call, "content": text, "is_error": is_error});
        self.add(
            "user",
            json!({"message": {"role": "user", "content": [block]}}),
        )
    }

    /// Bookkeeping that comes before a prompt, and that no fork copies.
    pub fn enqueue(&mut self) {
        let row = json!({"type": "queue-operation", "sessionId": self.session, "timestamp": at(self.second)});
        self.rows.push(row);
    }

    /// One turn of one request, for 100 tokens in and 10 out.
    pub fn exchange(&mut self, id: &str) {
        self.prompt(&format!("Question {id}"));
        self.answer(id, [100, 10], &format!("Answer {id}"));
    }
}
