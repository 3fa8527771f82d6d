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
pub fn pattern(message: &str) -> String {
    let varies = |sign: char| sign.is_ascii_digit() || "'\"`/@".contains(sign);
    let words = message.split_whitespace();
    words.filter(|word| !word.contains(varies)).collect()
}

/// The text without what differs each time that a tool gives the same answer: times and request ids.
pub fn without_clock(text: &str) -> Cow<'_, str> {
    static VOLATILE: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r#"(?-u)\d\d:\d\d:\d\d(?:\.\d+)?|\b1\d{9,18}(?:\.\d+)?\b|\d+(?:\.\d+)? ?(?:ms|s|seconds)\b|(?i:request_?id|chunk id)"?: ?"?[\w-]+"#;
        Regex::new(pattern).expect("the pattern is valid")
    });
    VOLATILE.replace_all(text, "")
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
        assert_ne!(without_clock("10% done"), without_clock("20% done"));
    }
}
