//! Tells the messages that say the same thing in other figures.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use super::scene::by_frequency;
use crate::base::text::clip;
use crate::base::units::count;

/// So many wordings are quoted.
const QUOTED: usize = 3;
const QUOTE_CELLS: usize = 160;

/// The words of a message, without those that have a digit, a quotation mark or a slash in them.
pub fn steady_words(message: &str) -> impl Iterator<Item = &str> {
    let varies = |sign: char| sign.is_ascii_digit() || "'\"`/@".contains(sign);
    let words = message.split_whitespace();
    words.filter(move |word| !word.contains(varies))
}

/// Equal for messages of one wording.
pub fn pattern(message: &str) -> String {
    steady_words(message).collect()
}

/// The words of a name in lower case, whether it is written `ask_user` or `AskUser`.
pub fn words(name: &str) -> Vec<String> {
    let (mut spaced, mut previous) = (String::new(), ' ');
    for sign in name.chars() {
        if sign.is_uppercase() && previous.is_lowercase() {
            spaced.push(' ');
        }
        spaced.push(if sign.is_alphanumeric() { sign } else { ' ' });
        previous = sign;
    }
    spaced.split_whitespace().map(str::to_lowercase).collect()
}

/// The text without what differs each time that a tool gives the same answer: the time, how long the
/// call took, and its ids. A countdown is news, so a text with one stays as it is.
pub fn without_clock(text: &str) -> Cow<'_, str> {
    static VOLATILE: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r#"(?x-u)
            \d\d:\d\d:\d\d(?:\.\d+)? | \b1\d{9,18}(?:\.\d+)?\b
            | \d+(?:\.\d+)?\ ?ms\b | \d+\.\d+\ ?(?:s|seconds)\b
            | (?: (?i:took|elapsed|duration|latency|(?:wall|response|execution|query)[_\ ]?time)\w*
                | _ms | Ms | timestamp ) [\\"':=\ ]+ [\d.]+
            | (?i:request|trace|span|correlation|chunk)[_\ -]?(?i:id) [\\"':=\ ]+ [\w-]+"#;
        Regex::new(pattern).expect("the pattern is valid")
    });
    static COUNTDOWN: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r#"(?ix-u)
            \d\ ?(?:ms|s|seconds)?\ (?:remaining|left|to\ go)\b
            | \b(?:eta|(?:time[_\ ]?)(?:remaining|left)|remaining[_\ ]?(?:time|ms))(?:_\w+)? [\\"':=\ ]+ \d"#;
        Regex::new(pattern).expect("the pattern is valid")
    });
    match VOLATILE.replace_all(text, "") {
        Cow::Owned(_) if COUNTDOWN.is_match(text) => text.into(),
        steady => steady,
    }
}

/// The commonest wordings, each as `12× one example of it`.
pub fn commonest<'m>(messages: impl IntoIterator<Item = &'m str>) -> Vec<String> {
    let said = messages.into_iter().filter(|message| !message.is_empty());
    let groups = by_frequency(said, |message| pattern(message));
    let quote = |same: &Vec<&str>| {
        format!(
            "{}× {}",
            count(same.len() as u64),
            clip(same[0], QUOTE_CELLS)
        )
    };
    groups.iter().take(QUOTED).map(quote).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_that_differ_in_ids_are_one_wording() {
        let messages = ["order EU-1 not found", "timed out", "order EU-22 not found"];
        assert_eq!(
            commonest(messages),
            ["2× order EU-1 not found", "1× timed out"]
        );
    }

    #[test]
    fn a_clock_is_no_change_and_progress_is() {
        assert_eq!(
            without_clock("pending at 08:00:01"),
            without_clock("pending at 08:00:07")
        );
        for [before, after] in [
            ["10% done", "20% done"],
            ["ready in 30s", "ready in 20s"],
            ["7.5s remaining", "2.5s remaining"],
            ["ETA 00:01:10", "ETA 00:01:05"],
        ] {
            assert_ne!(without_clock(before), without_clock(after));
        }
    }
}
