//! Untrusted text, made safe to print and measured in terminal cells.

use std::borrow::Cow;

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

/// Whether a terminal would obey this character instead of drawing it.
pub fn is_control(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{061c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn replace_controls(text: &str, line_break: char) -> Cow<'_, str> {
    if !text
        .chars()
        .any(|character| is_control(character) && character != line_break)
    {
        return Cow::Borrowed(text);
    }
    let mut clean = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\n' => clean.push(line_break),
            '\r' => {}
            '\t' => clean.push_str("  "),
            '\0'..='\x1f' => clean.extend(char::from_u32('␀' as u32 + character as u32)),
            _ if is_control(character) => clean.push('\u{fffd}'),
            _ => clean.push(character),
        }
    }
    Cow::Owned(clean)
}

/// The text on one line, with visible stand-ins for control characters and direction overrides.
pub fn safe_line(text: &str) -> Cow<'_, str> {
    replace_controls(text, ' ')
}

/// As [`safe_line`], but line breaks stay.
pub fn safe_block(text: &str) -> Cow<'_, str> {
    replace_controls(text, '\n')
}

/// A string without its quotes, and any other value as JSON.
pub fn unquoted(value: &serde_json::Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}

/// JSON need not escape all that a terminal obeys. This escapes the rest.
pub fn inert_json(json: Vec<u8>) -> Vec<u8> {
    let (mut inert, mut copied) = (Vec::new(), 0);
    // Only these bytes start such a character.
    let mut starts: Vec<_> = memchr::memchr3_iter(0xc2, 0xd8, 0xe2, &json)
        .chain(memchr::memchr_iter(0x7f, &json))
        .collect();
    starts.sort_unstable();
    for at in starts {
        let first = json[at..json.len().min(at + 3)]
            .utf8_chunks()
            .next()
            .and_then(|chunk| chunk.valid().chars().next());
        if let Some(control) = first.filter(|first| is_control(*first)) {
            inert.extend_from_slice(&json[copied..at]);
            inert.extend(format!("\\u{:04x}", control as u32).bytes());
            copied = at + control.len_utf8();
        }
    }
    if copied == 0 {
        json
    } else {
        [&inert, &json[copied..]].concat()
    }
}

pub fn width(text: &str) -> usize {
    text.width()
}

/// The longest start of `text` that fits in `cells`.
pub fn prefix(text: &str, cells: usize) -> &str {
    let mut used = 0;
    let overflow = text.grapheme_indices(true).find(|(_, grapheme)| {
        used += grapheme.width();
        used > cells
    });
    overflow.map_or(text, |(at, _)| &text[..at])
}

/// One safe line of at most `cells`, with an ellipsis where it was cut.
pub fn clip(text: &str, cells: usize) -> String {
    // No cell needs this many bytes, so a huge value is not cleaned only to be thrown away.
    let line =
        safe_line(&text[..text.floor_char_boundary(cells.saturating_mul(32).saturating_add(32))]);
    match prefix(&line, cells) {
        whole if whole.len() == line.len() => line.into_owned(),
        _ if cells == 0 => String::new(),
        _ => format!("{}…", prefix(&line, cells - 1)),
    }
}

/// Exactly `cells` wide: clipped, or filled with spaces on the right.
pub fn fit(text: &str, cells: usize) -> String {
    let mut line = clip(text, cells);
    line.push_str(&" ".repeat(cells.saturating_sub(line.width())));
    line
}

/// `a`, `a and b`, or `a, b and c`.
pub fn listing(items: impl IntoIterator<Item = impl ToString>) -> String {
    let mut items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    let last = items.pop().unwrap_or_default();
    if items.is_empty() {
        last
    } else {
        format!("{} and {last}", items.join(", "))
    }
}

/// The candidate that `word` is most likely a misspelling of.
pub fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let scored = candidates
        .into_iter()
        .map(|candidate| (strsim::jaro_winkler(word, candidate), candidate));
    scored
        .filter(|(score, _)| *score > 0.8)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| candidate)
}

/// A sentence to append to an error about `word`, or nothing.
pub fn suggestion<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    closest(word, candidates)
        .map(|best| format!("; did you mean `{best}`?"))
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn controls_and_overrides_become_visible() {
        assert_eq!(
            safe_line("a\x1b[2J\u{9b}b\u{202e}\r\nc"),
            "a␛[2J\u{fffd}b\u{fffd} c"
        );
        assert_eq!(safe_block("a\x07\nb"), "a␇\nb");
    }

    #[test]
    fn clipping_counts_cells() {
        assert_eq!(clip("東京タワー", 6), "東京…");
        assert_eq!(fit("東京タワー", 6), "東京… ");
        assert_eq!(clip("short", 5), "short");
        assert_eq!(clip("short", 0), "");
    }
}
