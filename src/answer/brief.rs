//! A tool call or a conversation in a few words, for a row of a list.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value as Json};

use super::content::Content;
use super::transcript;
use crate::base::secrets::{Masker, is_secret_name};
use crate::base::text::{clip, unquoted};
use crate::base::units::plural;
use crate::conversation::Conversation;
use crate::dialect::exit_code;
use crate::ingest::source::{Gone, Store};
use crate::trace::NodeRef;

/// No row is wider.
const CELLS: usize = 200;

/// The arguments that say most about a call, best first.
const MAIN_ARGUMENTS: [&str; 14] = [
    "command",
    "cmd",
    "query",
    "pattern",
    "q",
    "file_path",
    "filePath",
    "path",
    "file",
    "url",
    "description",
    "question",
    "name",
    "id",
];
/// Where a structured result has its words, the complaints first.
const OUTPUTS: [&str; 9] = [
    "error",
    "error_message",
    "stderr",
    "stdout",
    "output",
    "aggregated_output",
    "content",
    "result",
    "message",
];

/// One attempt of a tool call.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Brief {
    /// The argument that matters: a path, a command, a query.
    pub argument: String,
    /// The result if it is short, else its size; or what went wrong.
    pub result: String,
    pub exit_code: Option<i64>,
    /// By its span, or by what its result says.
    pub has_failed: bool,
}

impl Brief {
    pub fn of(node: NodeRef<'_>, store: &Store) -> Result<Self, Gone> {
        Ok(Self::from_content(node, &Content::of_call(node, store)?))
    }

    pub fn from_content(node: NodeRef<'_>, content: &Content) -> Self {
        let (exit_code, complaint) = verdict(content, node.has_failed());
        Self {
            argument: main_argument(&content.arguments),
            exit_code,
            has_failed: complaint.is_some(),
            result: complaint.unwrap_or_else(|| short_result(&content.result)),
        }
    }
}

/// A call's exit code, and what went wrong if it failed by its span or by its result.
pub fn verdict(content: &Content, is_failure: bool) -> (Option<i64>, Option<String>) {
    let in_error = || exit_code::in_text(content.error.as_deref()?);
    let code = exit_code::of_result(&content.result).or_else(in_error);
    if !is_failure && code.is_none_or(|code| code == 0) && !tells_of_an_error(&content.result) {
        return (code, None);
    }
    let said = match &content.error {
        Some(error) if code.is_none() || content.result.is_null() => Cow::from(error),
        _ => words_of(&content.result),
    };
    (code, Some(for_a_row(telling_line(&without_colours(&said)))))
}

/// Google's ADK has tools return their errors, and the OpenAI Agents SDK turns an exception into a sentence.
fn tells_of_an_error(result: &Json) -> bool {
    match result {
        Json::String(text) => text.starts_with("An error occurred while running the tool"),
        _ => result["status"] == "error" && result["error_message"].is_string(),
    }
}

/// Secrets are masked first, since the start of one no longer gives it away.
fn for_a_row(text: &str) -> String {
    /// Far more than a row shows, so that a key which starts in sight has room to end.
    const BYTES: usize = 8 * CELLS;
    let start = &text[..text.floor_char_boundary(BYTES)];
    clip(&Masker::default().text(start), CELLS)
}

/// The tools that a response asked for, each with its main argument.
pub fn asked(request: NodeRef<'_>, store: &Store) -> Vec<(String, String)> {
    let response = Content::recent(request, store).unwrap_or_default();
    let calls = response.calls();
    calls
        .map(|(_, tool, arguments)| (tool.to_owned(), main_argument(arguments)))
        .collect()
}

/// The first words of the user.
pub fn question(conversation: &Conversation, store: &Store) -> Option<String> {
    const TURNS_TRIED: usize = 3;
    let mut turns = conversation.turns.iter().take(TURNS_TRIED);
    let text = turns.find_map(|turn| transcript::question(turn, store))?;
    Some(for_a_row(text.trim()))
}

pub fn main_argument(arguments: &Json) -> String {
    let main = match arguments {
        Json::Object(members) => {
            let named = MAIN_ARGUMENTS.iter().find_map(|key| members.get(*key));
            let others = || without_secrets(members).map(|(_, value)| value);
            let first_text = || others().find(|value| value.is_string());
            named.or_else(first_text).or_else(|| others().next())
        }
        other => Some(other),
    };
    let text = match main {
        None | Some(Json::Null) => String::new(),
        // A command as its words.
        Some(Json::Array(words)) => words.iter().map(unquoted).collect::<Vec<_>>().join(" "),
        Some(value) => unquoted(value),
    };
    for_a_row(patched_file(&text).unwrap_or(text.trim()))
}

fn without_secrets(members: &Map<String, Json>) -> impl Iterator<Item = (&String, &Json)> {
    members.iter().filter(|(key, _)| !is_secret_name(key))
}

fn patched_file(patch: &str) -> Option<&str> {
    let second_line = patch.strip_prefix("*** Begin Patch\n")?.lines().next()?;
    second_line.split_once("File: ").map(|(_, file)| file)
}

fn words_of(result: &Json) -> Cow<'_, str> {
    let mut texts = OUTPUTS.iter().filter_map(|key| result.get(key)?.as_str());
    match texts
        .find(|text| !text.trim().is_empty())
        .or(result.as_str())
    {
        Some(text) => text.into(),
        None if result.is_null() || exit_code::of_result(result).is_some() => "".into(),
        None => match result {
            Json::Object(members) => {
                let pairs = without_secrets(members)
                    .map(|(key, value)| format!("{key}: {}", unquoted(value)));
                pairs.collect::<Vec<_>>().join(", ").into()
            }
            other => other.to_string().into(),
        },
    }
}

pub fn without_colours(text: &str) -> Cow<'_, str> {
    if text.contains('\x1b') {
        strip_ansi_escapes::strip_str(text).into()
    } else {
        text.into()
    }
}

/// The last line that names an error, as a traceback's does; else the first.
fn telling_line(text: &str) -> &str {
    static NAMES_AN_ERROR: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?-u)(?:Error|Exception|error(?:\[\w+\])?|fatal|panic): ";
        Regex::new(pattern).expect("the pattern is valid")
    });
    let lines = text.lines().map(str::trim);
    let is_tag = |line: &str| line.starts_with('<') && line.ends_with('>') && !line.contains(' ');
    let is_only_the_code =
        |line: &str| exit_code::in_text(line).is_some() && !line.ends_with(char::is_alphabetic);
    let mut lines =
        lines.filter(|line| !line.is_empty() && !is_tag(line) && !is_only_the_code(line));
    let first = lines.next().unwrap_or_default();
    let named = lines.rfind(|line| NAMES_AN_ERROR.is_match(line));
    named.unwrap_or(first)
}

fn short_result(result: &Json) -> String {
    if let Json::Array(items) = result
        && items.iter().any(Json::is_object)
    {
        return plural(items.len(), "item");
    }
    let words = words_of(result);
    match words.trim().lines().count() {
        0 | 1 => for_a_row(without_colours(&words).trim()),
        lines => plural(lines, "line"),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_traceback_is_told_by_its_error() {
        let text = "Exit code 1\nTraceback:\n  raise X\nTypeError: bad operand\n9 failed";
        assert_eq!(telling_line(text), "TypeError: bad operand");
    }

    #[test]
    fn a_row_shows_no_secret() {
        let login = json!({"password": "hunter", "user": "ann"});
        assert_eq!(main_argument(&login), "ann");
        assert_eq!(short_result(&login), "user: ann");
        let command = format!("{} ghp_{}", "x".repeat(CELLS - 20), "A1".repeat(18));
        assert!(main_argument(&json!({"command": command})).ends_with(" [masked]"));
    }

    #[test]
    fn an_error_that_is_returned_as_a_result_is_a_complaint() {
        let content = Content {
            result: json!({"status": "error", "error_message": "denied"}),
            ..Content::default()
        };
        assert_eq!(verdict(&content, false), (None, Some("denied".into())));
    }

    #[test]
    fn the_main_argument_is_the_path_or_command() {
        assert_eq!(main_argument(&json!({"old": "a", "path": "x.py"})), "x.py");
        assert_eq!(main_argument(&json!({"command": ["ls", "-l"]})), "ls -l");
        assert_eq!(main_argument(&json!({"limit": 3, "order": "EU-1"})), "EU-1");
    }
}
