//! Reads JSON and Python's `repr` alike, as far as names and values go. Emitters write both, and often cut them short,
//! so this never fails: it yields what it can tell.

use std::borrow::Cow;

use bumpalo::Bump;

use crate::ingest::format::Value;

/// A `name` is empty for an element of a list.
#[derive(Debug, PartialEq, Eq)]
pub enum Lexeme<'t> {
    /// The start of an object, a list or a constructor's arguments.
    Open {
        name: &'t [u8],
    },
    Close,
    /// A string without its quotes, a number, or a word such as `None`.
    Scalar {
        name: &'t [u8],
        text: &'t [u8],
        is_quoted: bool,
    },
}

pub struct Lexemes<'t> {
    text: &'t [u8],
    at: usize,
}

impl<'t> Lexemes<'t> {
    pub fn new(text: &'t str) -> Self {
        Self {
            text: text.as_bytes(),
            at: 0,
        }
    }

    /// Moves past the end of what was last opened.
    pub fn skip_to_close(&mut self) {
        let mut depth = 1usize;
        while depth > 0 {
            match self.next() {
                Some(Lexeme::Open { .. }) => depth += 1,
                Some(Lexeme::Close) => depth -= 1,
                Some(Lexeme::Scalar { .. }) => {}
                None => return,
            }
        }
    }

    fn peek_past_spaces(&mut self) -> Option<u8> {
        while self.text.get(self.at)?.is_ascii_whitespace() {
            self.at += 1;
        }
        Some(self.text[self.at])
    }

    /// `None` if the string is cut short.
    fn quoted(&mut self, quote: u8) -> Option<&'t [u8]> {
        let start = self.at + 1;
        self.at = self.text.len();
        let mut end = start;
        loop {
            end += memchr::memchr2(quote, b'\\', self.text.get(end..)?)?;
            if self.text[end] == quote {
                self.at = end + 1;
                return Some(&self.text[start..end]);
            }
            end += 2;
        }
    }

    fn word(&mut self) -> &'t [u8] {
        let rest = &self.text[self.at..];
        let length = rest.iter().take_while(|byte| is_in_word(**byte)).count();
        self.at += length;
        &rest[..length]
    }
}

impl<'t> Iterator for Lexemes<'t> {
    type Item = Lexeme<'t>;

    fn next(&mut self) -> Option<Lexeme<'t>> {
        let mut name: &[u8] = b"";
        loop {
            let (text, is_quoted) = match self.peek_past_spaces()? {
                b'{' | b'[' | b'(' | b'<' => {
                    self.at += 1;
                    return Some(Lexeme::Open { name });
                }
                b'}' | b']' | b')' | b'>' => {
                    self.at += 1;
                    return Some(Lexeme::Close);
                }
                quote @ (b'"' | b'\'') => (self.quoted(quote)?, true),
                byte if is_in_word(byte) => (self.word(), false),
                _ => {
                    self.at += 1;
                    continue;
                }
            };
            match self.peek_past_spaces() {
                Some(b':' | b'=') => name = text,
                // A constructor, whose own name serves where it is no member of anything.
                Some(b'(') if !is_quoted && name.is_empty() => name = text,
                Some(b'(') if !is_quoted => {}
                _ => {
                    return Some(Lexeme::Scalar {
                        name,
                        text,
                        is_quoted,
                    });
                }
            }
        }
    }
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'-' | b'+')
}

/// The literal that a value is or holds as text; `None` for prose and scalars.
pub fn text_of(value: Value<'_>) -> Option<Cow<'_, str>> {
    let mut start = value.bytes().trim_ascii_start();
    while let [b'\\' | b'"', rest @ ..] = start {
        start = rest;
    }
    let word = start.iter().take_while(|byte| is_in_word(**byte)).count();
    if !matches!(
        (word, start.get(word)),
        (0, Some(b'{' | b'[')) | (1.., Some(b'(' | b'='))
    ) {
        return None;
    }
    let mut text = value.text();
    // Some emitters encode their JSON, or a `repr`, once or twice more.
    for _ in 0..2 {
        if let Some(inner) = text.strip_prefix('"') {
            let inner = inner.strip_suffix('"').unwrap_or(inner);
            text = Value::literal(inner).text().into_owned().into();
        }
    }
    Some(text)
}

/// The member whose path ends with these names. Of several it is the shallowest, and then the first.
pub fn member<'a>(value: Value<'a>, names: &[impl AsRef<str>], arena: &'a Bump) -> Value<'a> {
    let Some((last, parents)) = names.split_last() else {
        return value;
    };
    let last = last.as_ref();
    if !value.contains(last) {
        return Value::Null;
    }
    let text = match text_of(value) {
        Some(Cow::Borrowed(text)) => text,
        Some(Cow::Owned(text)) => arena.alloc_str(&text),
        None => return Value::Null,
    };
    let mut lexemes = Lexemes::new(text);
    let mut path: Vec<&[u8]> = Vec::new();
    let mut found = Value::Null;
    let mut found_depth = usize::MAX;
    while let Some(lexeme) = lexemes.next() {
        let is_wanted = |name: &[u8]| {
            let above = &path[path.len().saturating_sub(parents.len())..];
            name == last.as_bytes()
                && path.len() < found_depth
                && parents
                    .iter()
                    .map(|parent| parent.as_ref().as_bytes())
                    .eq(above.iter().copied())
        };
        found = match lexeme {
            Lexeme::Scalar {
                name,
                text,
                is_quoted,
            } if is_wanted(name) => match text {
                b"null" | b"None" if !is_quoted => continue,
                _ => Value::String(text),
            },
            Lexeme::Open { name } if is_wanted(name) => {
                let start = lexemes.at - 1;
                lexemes.skip_to_close();
                Value::Json(&lexemes.text[start..lexemes.at])
            }
            Lexeme::Open { name } => {
                path.push(name);
                continue;
            }
            Lexeme::Close => {
                path.pop();
                continue;
            }
            Lexeme::Scalar { .. } => continue,
        };
        found_depth = path.len();
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    fn member_of(text: &str, path: &str) -> String {
        let escaped = serde_json::to_string(text).unwrap();
        let value = Value::literal(&escaped[1..escaped.len() - 1]);
        let names: Vec<_> = path.split('.').collect();
        member(value, &names, &Bump::new()).text().into_owned()
    }

    #[test]
    fn a_member_is_found_in_json_and_in_a_repr() {
        assert_eq!(
            member_of(r#"{"a": [{"meta": {"model": "m"}}]}"#, "meta.model"),
            "m"
        );
        assert_eq!(
            member_of("Call(role=<Role.USER: 'user'>, id='c1')", "id"),
            "c1"
        );
        assert_eq!(
            member_of("Call(args={'a': (1, 2)}, id='c1')", "args"),
            "{'a': (1, 2)}"
        );
        assert_eq!(member_of(r#""Reply(\n  id='r1')""#, "id"), "r1");
    }

    #[test]
    fn the_shallowest_member_wins() {
        assert_eq!(
            member_of("Call(args={'id': 'inner'}, id='outer')", "id"),
            "outer"
        );
    }

    #[test]
    fn strings_and_prose_have_no_members() {
        assert_eq!(member_of(r#"{"text": "it's {\"id\": 1}"}"#, "id"), "");
        assert_eq!(member_of("Send it with id=7", "id"), "");
    }

    #[test]
    fn a_literal_cut_anywhere_gives_the_whole_string_or_none() {
        let text = r#"{"a": "x\\", "id": "c1", "b": [1]}"#;
        for end in 0..text.len() {
            assert!(["", "c1"].contains(&member_of(&text[..end], "id").as_str()));
        }
    }
}
