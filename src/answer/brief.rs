//! A tool call or a conversation in a few words, for a row of a list.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value as Json;

use super::content::Content;
use super::transcript;
use crate::base::text::{clip, unquoted};
use crate::base::units::plural;
use crate::conversation::Conversation;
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
const EXIT_CODES: [&str; 7] = [
    "exit_code",
    "exitCode",
    "returncode",
    "return_code",
    "exit_status",
    "exitStatus",
    "exit",
];
/// Where a structured result has its words, the complaints first.
const OUTPUTS: [&str; 8] = [
    "error",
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
    /// By its span, or by its exit code.
    pub has_failed: bool,
}

impl Brief {
    pub fn of(site: NodeRef<'_>, store: &Store) -> Result<Self, Gone> {
        Ok(Self::from_content(site, &Content::of_call(site, store)?))
    }

    pub fn from_content(site: NodeRef<'_>, content: &Content) -> Self {
        let (exit_code, complaint) = verdict(content, site.has_failed());
        Self {
            argument: main_argument(&content.arguments),
            exit_code,
            has_failed: complaint.is_some(),
            result: complaint.unwrap_or_else(|| short_result(&content.result)),
        }
    }
}

/// A call's exit code, and what went wrong if it failed by that or by its span.
pub fn verdict(content: &Content, is_failure: bool) -> (Option<i64>, Option<String>) {
    let in_error = || exit_code_in_text(content.error.as_deref()?);
    let code = exit_code(&content.result).or_else(in_error);
    if !is_failure && code.is_none_or(|code| code == 0) {
        return (code, None);
    }
    let said = match &content.error {
        Some(error) if code.is_none() || content.result.is_null() => Cow::from(error),
        _ => words_of(&content.result),
    };
    (
        code,
        Some(clip(telling_line(&without_colours(&said)), CELLS)),
    )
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
    Some(clip(text.trim(), CELLS))
}

pub fn main_argument(arguments: &Json) -> String {
    let main = match arguments {
        Json::Object(members) => {
            let named = MAIN_ARGUMENTS.iter().find_map(|key| members.get(*key));
            let first_text = || members.values().find(|value| value.is_string());
            let first = || members.values().next();
            named.or_else(first_text).or_else(first)
        }
        other => Some(other),
    };
    let text = match main {
        None | Some(Json::Null) => String::new(),
        // A command as its words.
        Some(Json::Array(words)) => words.iter().map(unquoted).collect::<Vec<_>>().join(" "),
        Some(value) => unquoted(value),
    };
    clip(patched_file(&text).unwrap_or(text.trim()), CELLS)
}

fn patched_file(patch: &str) -> Option<&str> {
    let second_line = patch.strip_prefix("*** Begin Patch\n")?.lines().next()?;
    second_line.split_once("File: ").map(|(_, file)| file)
}

/// From a member of the result or of an object in it, or from a shell tool's sentence.
pub fn exit_code(result: &Json) -> Option<i64> {
    let own = |value: &Json| EXIT_CODES.iter().find_map(|key| value.get(key)?.as_i64());
    match result {
        Json::String(text) => exit_code_in_text(text),
        Json::Object(members) => own(result).or_else(|| {
            let in_text = || exit_code_in_text(members.get("output")?.as_str()?);
            members.get("metadata").and_then(own).or_else(in_text)
        }),
        _ => None,
    }
}

static EXIT_SENTENCE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?im-u)^[\[(<]?(?:error: )?(?:(?:process|command) )?(?:exit[ _](?:code|status)|(?:exited|failed) with (?:exit )?(?:code|status))[:= ]+(-?[0-9]+)[\])>.]?[ \r]*$";
    Regex::new(pattern).expect("the pattern is valid")
});

/// Shell tools say it on a line of its own, at one end. Elsewhere it is a file that was printed.
fn exit_code_in_text(text: &str) -> Option<i64> {
    const LINES: usize = 4;
    let ends = text
        .lines()
        .take(LINES)
        .chain(text.lines().rev().take(LINES));
    let mut short =
        ends.filter(|line| line.len() < 60 && line.contains(|sign: char| sign.is_ascii_digit()));
    short.find_map(|line| EXIT_SENTENCE.captures(line)?[1].parse().ok())
}

fn words_of(result: &Json) -> Cow<'_, str> {
    let mut texts = OUTPUTS.iter().filter_map(|key| result.get(key)?.as_str());
    match texts
        .find(|text| !text.trim().is_empty())
        .or(result.as_str())
    {
        Some(text) => text.into(),
        None if result.is_null() || exit_code(result).is_some() => "".into(),
        None => match result {
            Json::Object(members) => {
                let pairs = members
                    .iter()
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
    let mut lines = lines.filter(|line| !line.is_empty() && exit_code_in_text(line).is_none());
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
        0 | 1 => clip(without_colours(&words).trim(), CELLS),
        lines => plural(lines, "line"),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn exit_codes_are_read_from_each_shell_tool() {
        for result in [
            json!({"exit_code": 2, "stdout": ""}),
            json!({"output": "no", "metadata": {"exit": 2}}),
            json!("Exit code 2\nls: no such file"),
            json!("Output: no\nExit Code: 2\nProcess Group PGID: 7"),
            json!("no\n\nCommand exited with code 2"),
        ] {
            assert_eq!(exit_code(&result), Some(2), "{result}");
        }
    }

    #[test]
    fn a_text_about_exit_codes_has_none() {
        assert_eq!(
            exit_code(&json!("grep returns exit code 1 if nothing matches")),
            None
        );
    }

    #[test]
    fn a_traceback_is_told_by_its_error() {
        let text = "Exit code 1\nTraceback:\n  raise X\nTypeError: bad operand\n9 failed";
        assert_eq!(telling_line(text), "TypeError: bad operand");
    }

    #[test]
    fn the_main_argument_is_the_path_or_command() {
        assert_eq!(main_argument(&json!({"old": "a", "path": "x.py"})), "x.py");
        assert_eq!(main_argument(&json!({"command": ["ls", "-l"]})), "ls -l");
        assert_eq!(main_argument(&json!({"limit": 3, "order": "EU-1"})), "EU-1");
    }
}
