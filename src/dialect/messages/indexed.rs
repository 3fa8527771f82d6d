//! Lists that are spelled out as attributes, such as `gen_ai.prompt.0.role`.

use std::borrow::Cow;

use serde_json::Value as Json;

use crate::ingest::format::Attributes;

/// Indexed keys nest no deeper than this.
const KEY_DEPTH: usize = 12;

/// A key up to its first index.
pub fn stem(key: &[u8]) -> &[u8] {
    let is_index = |pair: &[u8]| pair[0] == b'.' && pair[1].is_ascii_digit();
    &key[..key.windows(2).position(is_index).unwrap_or(key.len())]
}

/// An attribute, or the list that indexed keys spell out under its name.
pub fn value_at<'a>(attributes: &'a Attributes, key: &str) -> Option<Cow<'a, Json>> {
    match attributes.get(key) {
        Some(list @ Json::Array(elements)) if elements.iter().any(has_dotted_keys) => {
            return Some(Cow::Owned(nested(list, KEY_DEPTH)));
        }
        Some(value) if !value.is_null() && value != "" => return Some(Cow::Borrowed(value)),
        _ => {}
    }
    let paths = attributes.iter().filter_map(|(whole, value)| {
        let path = whole.strip_prefix(key)?.strip_prefix('.')?;
        path.starts_with(|first: char| first.is_ascii_digit())
            .then(|| (path, value.clone()))
    });
    let tree = tree_of(paths);
    (!tree.is_null()).then(|| Cow::Owned(with_lists(tree, KEY_DEPTH)))
}

fn tree_of<'k>(paths: impl Iterator<Item = (&'k str, Json)>) -> Json {
    let mut tree = Json::Null;
    for (path, value) in paths {
        let mut node = &mut tree;
        for step in path.splitn(KEY_DEPTH, '.') {
            if !node.is_object() {
                *node = Json::Object(Attributes::new());
            }
            node = &mut node[step];
        }
        *node = value;
    }
    tree
}

/// Phoenix lists messages as objects with keys such as `message.role`.
fn has_dotted_keys(value: &Json) -> bool {
    let members = value.as_object().filter(|members| !members.is_empty());
    members.is_some_and(|members| members.keys().all(|key| key.contains('.')))
}

fn nested(value: &Json, depth: usize) -> Json {
    let inner = |value| nested(value, depth - 1);
    match value {
        _ if depth == 0 => value.clone(),
        Json::Array(elements) => elements.iter().map(inner).collect(),
        Json::Object(members) if has_dotted_keys(value) => tree_of(
            members
                .iter()
                .map(|(key, value)| (key.as_str(), inner(value))),
        ),
        _ => value.clone(),
    }
}

/// Turns each object whose keys are all numbers into a list.
fn with_lists(node: Json, depth: usize) -> Json {
    let members = match node {
        Json::Object(members) if depth > 0 => members,
        other => return other,
    };
    let index = |key: &str| key.parse::<u64>().ok();
    let is_list = members.keys().all(|key| index(key).is_some());
    let members = members
        .into_iter()
        .map(|(key, value)| (key, with_lists(value, depth - 1)));
    if !is_list {
        return members.collect();
    }
    let mut elements: Vec<_> = members.collect();
    elements.sort_by_key(|(key, _)| index(key));
    elements.into_iter().map(|(_, value)| value).collect()
}
