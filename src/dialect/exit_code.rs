//! Finds a command's exit code in a tool's result.

use std::sync::LazyLock;

use regex::{Regex, bytes};
use serde_json::Value as Json;

use super::literal::{Lexeme, Lexemes};
use super::messages;
use crate::ingest::format::Value;

const KEYS: [&str; 7] = [
    "exit_code",
    "exitCode",
    "returncode",
    "return_code",
    "exit_status",
    "exitStatus",
    "exit",
];
/// The members that wrap a command's own result.
const WRAPPERS: [&str; 4] = ["metadata", "result", "output", "content"];
/// A sentence about the exit code is within so many lines of an end. Elsewhere it is part of a file that was printed.
const LINES_FROM_AN_END: usize = 4;

/// From a member of the result or of what it wraps, or from a shell tool's sentence.
pub fn of_result(result: &Json) -> Option<i64> {
    let wrapped = || {
        let mut inner = WRAPPERS.iter().filter_map(|key| result.get(key));
        inner.find_map(|inner| stated_by(&messages::unwrapped_result(inner)))
    };
    stated_by(result).or_else(wrapped)
}

fn stated_by(value: &Json) -> Option<i64> {
    if let Json::String(text) = value {
        return in_repr(text).or_else(|| in_text(text));
    }
    let mut codes = KEYS.iter().filter_map(|key| value.get(key));
    codes.find_map(|code| code.as_i64().or_else(|| code.as_str()?.parse().ok()))
}

/// Of Python's `{'exit_code': 2}` or `CompletedProcess(returncode=2)`.
fn in_repr(text: &str) -> Option<i64> {
    if !text.starts_with("{'") && !text.starts_with("CompletedProcess(") {
        return None;
    }
    let mut lexemes = Lexemes::new(text);
    lexemes.next();
    loop {
        match lexemes.next()? {
            Lexeme::Scalar { name, text, .. } if KEYS.iter().any(|key| key.as_bytes() == name) => {
                return str::from_utf8(text).ok()?.parse().ok();
            }
            Lexeme::Scalar { .. } => {}
            Lexeme::Open { .. } => lexemes.skip_to_close(),
            Lexeme::Close => return None,
        }
    }
}

/// The code of a result that is not yet decoded, unless it is 0. Few results need decoding for that.
pub(super) fn bad_one_in(result: Value<'_>) -> Option<i64> {
    static MAY_HAVE_ONE: LazyLock<bytes::Regex> = LazyLock::new(|| {
        let pattern = r#"(?-u)(?:xit|eturn_?code)[ _\\"'a-zA-Z]{0,20}[:= ][ \\"']{0,9}-?[1-9]"#;
        bytes::Regex::new(pattern).expect("the pattern is valid")
    });
    if !result.is_set() || !MAY_HAVE_ONE.is_match(result.bytes()) {
        return None;
    }
    of_result(&messages::unwrapped_result(&result.to_json())).filter(|code| *code != 0)
}

pub fn in_text(text: &str) -> Option<i64> {
    let first = text.lines().take(LINES_FROM_AN_END);
    let last = text.lines().rev().take(LINES_FROM_AN_END);
    first.chain(last).find_map(in_line)
}

fn in_line(line: &str) -> Option<i64> {
    static SENTENCE: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?ix-u)
            ^[\[(<]? (?:error:\x20)? (?:(?:process|command)\x20)?
            (?:exit[\x20_](?:code|status) | (?:exited|failed)\x20with\x20(?:exit\x20)?(?:code|status))
            [:=\x20]+ (-?[0-9]+)
            (?: :\x20 | [\])>.]?[\x20\r]*$ )";
        Regex::new(pattern).expect("the pattern is valid")
    });
    // Capturing allocates, even for a line that does not match.
    let line = Some(line).filter(|line| SENTENCE.is_match(line))?;
    SENTENCE.captures(line)?[1].parse().ok()
}

#[cfg(test)]
mod tests {
    use bumpalo::Bump;
    use serde_json::json;

    use super::*;

    fn bad_one_in_text(text: &str) -> Option<i64> {
        bad_one_in(Value::of_text(text, &Bump::new()))
    }

    #[test]
    fn the_code_is_read_from_each_shell_tool() {
        let in_mcp = json!({"content": [{"type": "text", "text": r#"{"exit_code":2}"#}]});
        for result in [
            r#"{"stdout": "", "exit_code": 2}"#,
            r#"{"exit_code": "2"}"#,
            r#"{"result": {"returncode": 2}}"#,
            r#"{"output": "no", "metadata": {"exit": 2}}"#,
            "{'exit_code': 2, 'stdout': ''}",
            "CompletedProcess(args=['ls'], returncode=2)",
            &in_mcp.to_string(),
            "Exit code 2\nls: no such file",
            "Output: no\nExit Code: 2\nProcess Group PGID: 7",
            "no\n\nCommand exited with code 2",
            "Command failed with exit code 2: make",
        ] {
            assert_eq!(bad_one_in_text(result), Some(2), "{result}");
        }
    }

    #[test]
    fn success_and_talk_of_exit_codes_have_no_bad_one() {
        for result in [
            r#"{"exit_code": 0, "stdout": "exit 1"}"#,
            "grep returns exit code 1 if nothing matches",
            "#!/bin/sh\nexit 1",
        ] {
            assert_eq!(bad_one_in_text(result), None, "{result}");
        }
    }
}
