//! The programs whose journals can be read, and how the start of a file tells which wrote it.

use memchr::memchr_iter;

use crate::ingest::format::json::Cursor;
use crate::ingest::format::{Origin, Value};

/// A log may open with so many rows of types that are unknown to us.
const ROWS_TRIED: usize = 16;
/// The keys that tell a program are within so many bytes of the start of a row.
const ROW_HEAD: usize = 16 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display)]
pub enum Program {
    #[strum(to_string = "Claude Code")]
    ClaudeCode,
    Codex,
    #[strum(to_string = "Gemini CLI")]
    GeminiCli,
    #[strum(to_string = "opencode")]
    Opencode,
    #[strum(to_string = "pi")]
    Pi,
}

impl Program {
    /// Its name as a service and as an agent.
    pub fn service(self) -> &'static str {
        match self {
            Self::ClaudeCode => "claude-code",
            Self::Codex => "codex",
            Self::GeminiCli => "gemini-cli",
            Self::Opencode => "opencode",
            Self::Pi => "pi",
        }
    }

    /// The provider of all its models, if it has only one.
    pub fn provider(self) -> Option<&'static str> {
        match self {
            Self::ClaudeCode => Some("anthropic"),
            Self::Codex => Some("openai"),
            Self::GeminiCli => Some("gcp.gemini"),
            Self::Opencode | Self::Pi => None,
        }
    }

    /// The program whose own spans come with this resource and scope.
    pub fn of_origin(origin: &Origin) -> Option<Self> {
        let scope = origin.scope_name.as_str();
        if scope.starts_with("com.anthropic.claude_code") {
            Some(Self::ClaudeCode)
        } else if scope.starts_with("codex") {
            Some(Self::Codex)
        } else if scope == "gemini-cli" {
            Some(Self::GeminiCli)
        } else if scope == "opencode" {
            Some(Self::Opencode)
        } else {
            None
        }
    }

    /// The program whose journal starts with these bytes. Their last row may be cut short.
    pub fn recognise(head: &[u8]) -> Option<Self> {
        let head = head.strip_prefix(b"\xef\xbb\xbf").unwrap_or(head);
        let later_rows = memchr_iter(b'\n', head)
            .map(|at| &head[at + 1..])
            .filter(|row| row.starts_with(b"{"));
        std::iter::once(head)
            .chain(later_rows)
            .take(ROWS_TRIED)
            .find_map(|row| Self::of_row(&row[..row.len().min(ROW_HEAD)]))
    }

    fn of_row(row: &[u8]) -> Option<Self> {
        let members = leading_members(row);
        let get = |key: &str| members.iter().find(|(name, _)| *name == key.as_bytes());
        let has = |key: &str| get(key).is_some();
        let value = |key: &str| get(key).map_or(Value::Null, |(_, value)| *value);
        let kind = value("type").text();
        let is_claude_code = has("parentUuid") && (has("isSidechain") || has("sessionId"))
            || has("message")
                && (has("timestamp") || has("uuid"))
                && matches!(&*kind, "user" | "assistant")
            || has("sessionId") && kind == "queue-operation"
            || has("sessionId") && (kind.starts_with("api-request") || kind.ends_with("mode"))
            || has("leafUuid")
            || kind == "file-history-snapshot"
            || members
                .first()
                .is_some_and(|(name, _)| *name == b"agentType");
        let is_codex = has("payload")
            && matches!(
                &*kind,
                "session_meta" | "response_item" | "event_msg" | "turn_context"
            );
        let is_gemini_cli = has("sessionId") && has("projectHash")
            || ["_spanContext", "_body", "_hrTime", "hrTime", "scopeMetrics"]
                .into_iter()
                .any(has)
                && memchr::memmem::find(row, b"\"gemini-cli\"").is_some();
        if is_claude_code {
            Some(Self::ClaudeCode)
        } else if is_codex {
            Some(Self::Codex)
        } else if is_gemini_cli {
            Some(Self::GeminiCli)
        } else if kind == "session" && has("cwd") && has("id") {
            Some(Self::Pi)
        } else if has("messages") && value("info").get(&["directory"]).is_set() {
            Some(Self::Opencode)
        } else {
            None
        }
    }
}

/// The members of an object as far as it goes. A value that is cut short is null.
fn leading_members(object: &[u8]) -> Vec<(&[u8], Value<'_>)> {
    let mut members = Vec::new();
    let read = Cursor::new(object).members(|cursor, key| {
        let value = cursor.value();
        members.push((key, value.as_ref().copied().unwrap_or_default()));
        value.map(drop)
    });
    read.ok();
    members
}
