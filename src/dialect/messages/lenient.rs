//! JSON that was put in a string, and may have been cut there.

use std::borrow::Cow;

use jiter::{JsonValue, PartialMode};
use serde_json::Value as Json;

/// Strings that hold strings that hold JSON do occur.
const LAYERS: usize = 3;

/// The value with the JSON inside a string decoded, and the text after the point where it stopped
/// being JSON. That is an ellipsis alone where it was only cut short.
pub fn split(value: &Json) -> (Cow<'_, Json>, String) {
    let (mut found, mut rest) = (Cow::Borrowed(value), String::new());
    for _ in 0..LAYERS {
        let Some((inner, inner_rest)) = found.as_str().and_then(parse) else {
            break;
        };
        found = Cow::Owned(inner);
        rest = inner_rest + &rest;
    }
    (found, rest)
}

/// The value with the JSON inside a string decoded, if all of it is JSON.
pub fn opened(value: &Json) -> Cow<'_, Json> {
    match split(value) {
        (inner, rest) if rest.is_empty() => inner,
        _ => Cow::Borrowed(value),
    }
}

/// The value with the JSON inside a string decoded, if all of it is JSON, as a copy.
pub fn decoded(value: &Json) -> Json {
    opened(value).into_owned()
}

/// The first member with one of these keys that is not null.
pub fn member<'j>(value: &'j Json, keys: &[&str]) -> Option<&'j Json> {
    /// Up to so many members are sooner compared than a key is hashed.
    const FEW: usize = 16;
    let members = value.as_object()?;
    let get = |key: &&str| match members.len() {
        ..=FEW => members
            .iter()
            .find(|(own, _)| own == key)
            .map(|(_, member)| member),
        _ => members.get(*key),
    };
    keys.iter().filter_map(get).find(|member| !member.is_null())
}

/// That member as text; empty if there is none.
pub fn text_of(value: &Json, keys: &[&str]) -> String {
    let found = member(value, keys);
    found.map(crate::base::text::unquoted).unwrap_or_default()
}

fn parse(text: &str) -> Option<(Json, String)> {
    let text = Some(text.trim()).filter(|text| text.starts_with(['{', '[', '"']))?;
    if let Ok(whole) = serde_json::from_str(text) {
        return Some((whole, String::new()));
    }
    // Prose may start with a bracket too, so only what starts as an object, or a list of them, is mended.
    let start: String = text
        .chars()
        .filter(|character| !character.is_whitespace())
        .take(3)
        .collect();
    if !start.starts_with("{\"") && start != "[{\"" {
        return None;
    }
    let mut end = text.floor_char_boundary(
        JsonValue::parse(text.as_bytes(), true)
            .err()
            .map_or(text.len(), |error| error.index),
    );
    // What is left of a cut escape, or of a pair of them, is at most this long.
    for _ in 0..12 {
        if let Ok(value) = JsonValue::parse_with_config(
            &text.as_bytes()[..end],
            true,
            PartialMode::TrailingStrings,
        ) {
            return Some((convert(&value), format!("…{}", &text[end..])));
        }
        end = text.floor_char_boundary(end.checked_sub(1)?);
    }
    None
}

/// `jiter` limits the depth of what it parses.
fn convert(value: &JsonValue<'_>) -> Json {
    match value {
        JsonValue::Null => Json::Null,
        JsonValue::Bool(truth) => (*truth).into(),
        JsonValue::Int(number) => (*number).into(),
        JsonValue::Float(number) => (*number).into(),
        JsonValue::Str(text) => text.as_ref().into(),
        JsonValue::Array(elements) => elements.iter().map(convert).collect(),
        JsonValue::Object(members) => members
            .iter()
            .map(|(key, value)| (key.as_ref(), convert(value)))
            .collect(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn owned(value: Json) -> (Json, String) {
        let (inner, rest) = split(&value);
        (inner.into_owned(), rest)
    }

    #[test]
    fn cut_json_gives_what_parses_and_then_the_rest() {
        assert_eq!(
            owned(json!(r#"[{"a":"caf\u00e9 au l"#)),
            (json!([{"a": "café au l"}]), "…".into())
        );
        assert_eq!(
            owned(json!(r#"{"a":"ok \ud83d\ude"#)).0,
            json!({"a": "ok "})
        );
        assert_eq!(
            owned(json!(r#"{"a":1, oops}"#)),
            (json!({"a": 1}), "…oops}".into())
        );
        assert_eq!(
            owned(json!("[1] is a footnote")),
            (json!("[1] is a footnote"), String::new())
        );
    }
}
