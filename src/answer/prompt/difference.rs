//! The first place at which a prompt leaves an earlier one.

use foldhash::HashSet;
use serde::Serialize;
use serde_json::Value as Json;

use crate::answer::content::{Content, Message, Part, Role};
use crate::base::text::{clip, listing, unquoted};

/// So much of a changed line is kept, and so much of that lies before the change.
const LINE_CELLS: usize = 160;
const LEAD_BYTES: usize = 60;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Difference {
    System(Line),
    Tools(ToolChanges),
    /// `position` counts the earlier prompt's messages from 1, the system prompt aside.
    History {
        position: usize,
        line: Line,
    },
}

/// The first line at which two texts differ.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Line {
    pub number: usize,
    pub before: String,
    pub after: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct ToolChanges {
    pub added: Vec<String>,
    pub removed: Vec<String>,
    pub changed: Vec<String>,
    pub is_reordered: bool,
}

pub fn system_prompt(content: &Content) -> String {
    let texts: Vec<_> = content.system().iter().map(Message::text).collect();
    texts.join("\n")
}

impl Difference {
    /// `None` if `later` only adds messages.
    pub fn between(earlier: &Content, later: &Content) -> Option<Self> {
        if let Some(line) = Line::between(&system_prompt(earlier), &system_prompt(later)) {
            return Some(Self::System(line));
        }
        if let Some(tools) = ToolChanges::between(&earlier.definitions, &later.definitions) {
            return Some(Self::Tools(tools));
        }
        // Some records have only what is new in each request, which says nothing of its history.
        if later.is_only_new || !has_history(later) {
            return None;
        }
        let mut parts_now = history(later);
        for (position, part) in history(earlier) {
            let now = parts_now.next().map(|(_, part)| part);
            if now != Some(part) {
                let line = Line::between(&text_of(part), &now.map(text_of).unwrap_or_default());
                return line.map(|line| Self::History { position, line });
            }
        }
        None
    }

    /// Whether the later prompt is a version of the earlier, and not another one altogether.
    pub(super) fn is_revision(&self, earlier: &Content, later: &Content) -> bool {
        let shares_history = || {
            let known: HashSet<_> = history(earlier).map(|(_, part)| text_of(part)).collect();
            history(later).any(|(_, part)| known.contains(&text_of(part)))
        };
        match self {
            Self::System(_) => {
                let (before, after) = (system_prompt(earlier), system_prompt(later));
                // A title or a router may be given the history too, but not the tools and the template.
                are_alike(&before, &after)
                    || has_history(later)
                        && earlier.definitions == later.definitions
                        && share_template(&before, &after)
                        && shares_history()
            }
            Self::Tools(_) => !later.system().is_empty() || shares_history(),
            Self::History { .. } => shares_history(),
        }
    }

    /// Where it is, without quoting anything: `line 1 of the system prompt`.
    pub fn position(&self) -> String {
        match self {
            Self::System(line) => format!("line {} of the system prompt", line.number),
            Self::Tools(_) => "the tool definitions".into(),
            Self::History { position, .. } => format!("message {position} of the history"),
        }
    }
}

pub(super) fn has_history(content: &Content) -> bool {
    let mut messages = content.input.iter();
    messages.any(|message| message.role == Role::Assistant)
}

/// Part by part, since frameworks regroup messages. Reasoning is dropped by providers themselves.
fn history(content: &Content) -> impl Iterator<Item = (usize, &Part)> {
    let messages = (1..).zip(&content.input[content.system().len()..]);
    messages
        .flat_map(|(position, message)| message.parts.iter().map(move |part| (position, part)))
        .filter(|(_, part)| !matches!(part, Part::Reasoning(_)))
}

fn text_of(part: &Part) -> String {
    match part {
        Part::Text(text) | Part::Reasoning(text) | Part::Media(text) => text.clone(),
        Part::Call {
            id,
            name,
            arguments,
        } => format!("{name} {arguments} {id}"),
        Part::Result { id, value } => format!("{}\n{id}", unquoted(value)),
        Part::Data(value) => unquoted(value),
    }
}

/// Whether half of the shorter text's words are in the other.
fn are_alike(a: &str, b: &str) -> bool {
    let (shorter, longer) = if a.len() <= b.len() { (a, b) } else { (b, a) };
    let pairs = |text| {
        let words = str::split_whitespace(text);
        words.clone().zip(words.skip(1))
    };
    let known: HashSet<_> = pairs(longer).collect();
    let shared = pairs(shorter).filter(|pair| known.contains(pair)).count();
    shared > 0 && 2 * shared >= pairs(shorter).count()
}

/// Whether two texts have a line in common, or open alike but for their figures: `Now:`, `Memory:`.
fn share_template(a: &str, b: &str) -> bool {
    const OPENING: usize = 32;
    let opening = |text: &str| -> String {
        let label = text.split([':', '：']).next().unwrap_or_default();
        let signs = label.chars().filter(|sign| !sign.is_numeric());
        signs.take(OPENING).collect()
    };
    let has_words = |line: &&str| line.contains(char::is_alphabetic);
    let known: HashSet<_> = a.lines().filter(has_words).collect();
    b.lines().any(|line| known.contains(line)) || opening(a) == opening(b)
}

impl Line {
    pub fn between(before: &str, after: &str) -> Option<Self> {
        if before == after {
            return None;
        }
        let shared = before
            .bytes()
            .zip(after.bytes())
            .take_while(|(a, b)| a == b);
        let shared = &before[..before.floor_char_boundary(shared.count())];
        let line_start = shared.rfind('\n').map_or(0, |at| at + 1);
        let from =
            shared.floor_char_boundary(line_start.max(shared.len().saturating_sub(LEAD_BYTES)));
        let excerpt = |text: &str| {
            let lead = if from > line_start { "…" } else { "" };
            let line = text[from..].lines().next().unwrap_or_default();
            format!("{lead}{}", clip(line, LINE_CELLS))
        };
        let mut line = Self {
            number: shared.matches('\n').count() + 1,
            before: excerpt(before),
            after: excerpt(after),
        };
        // Where one text ends with a line and the other goes on, the next line is the news.
        let rest = |text: &str| {
            Some(clip(
                text[shared.len()..].trim_start().lines().next()?,
                LINE_CELLS,
            ))
        };
        if line.before == line.after {
            line.number += 1;
            line.before = rest(before).unwrap_or_default();
            line.after = rest(after).unwrap_or_default();
        }
        Some(line)
    }
}

impl ToolChanges {
    /// From two lists of definitions. A list that was not captured is no change.
    pub fn between(before: &Json, after: &Json) -> Option<Self> {
        let (before, after) = (named(before.as_array()?), named(after.as_array()?));
        let find =
            |list: &[(&str, &Json)], name: &str| list.iter().position(|(own, _)| *own == name);
        let mut changes = Self::default();
        let mut earlier_positions = Vec::new();
        for (name, definition) in &after {
            match find(&before, name) {
                None => changes.added.push((*name).into()),
                Some(at) => {
                    earlier_positions.push(at);
                    // As text, because a provider sees the order of keys too.
                    let (old, new) = (before[at].1.to_string(), definition.to_string());
                    if old != new {
                        changes.changed.push((*name).into());
                    }
                }
            }
        }
        let gone = before
            .iter()
            .filter(|(name, _)| find(&after, name).is_none());
        changes.removed = gone.map(|(name, _)| (*name).into()).collect();
        changes.is_reordered = !earlier_positions.is_sorted();
        (changes != Self::default()).then_some(changes)
    }

    /// `search added and the tools reordered`.
    pub fn describe(&self) -> String {
        let kinds = [
            (&self.added, "added"),
            (&self.removed, "removed"),
            (&self.changed, "redefined"),
        ];
        let mut phrases = Vec::new();
        for (names, verb) in kinds {
            if !names.is_empty() {
                phrases.push(format!("{} {verb}", clip(&names.join(", "), LINE_CELLS)));
            }
        }
        if self.is_reordered {
            phrases.push("the tools reordered".into());
        }
        listing(phrases)
    }
}

fn named(definitions: &[Json]) -> Vec<(&str, &Json)> {
    let mut named = Vec::new();
    for definition in definitions {
        let name = crate::dialect::messages::definition_body(definition).get("name");
        named.push((name.and_then(Json::as_str).unwrap_or("a tool"), definition));
    }
    named
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_first_changed_line_is_found() {
        let line = Line::between("a\nnow é1\nz", "a\nnow è2\ny").unwrap();
        assert_eq!(
            (line.number, &*line.before, &*line.after),
            (2, "now é1", "now è2")
        );
    }

    #[test]
    fn a_line_added_at_the_end_is_shown() {
        let line = Line::between("a", "a\nb").unwrap();
        assert_eq!((line.number, &*line.before, &*line.after), (2, "", "b"));
    }

    #[test]
    fn tools_are_compared_by_name_and_order() {
        let before = json!([{"name": "a"}, {"name": "b"}, {"name": "c"}]);
        let after =
            json!([{"name": "b", "description": "x"}, {"name": "a"}, {"function": {"name": "d"}}]);
        assert_eq!(
            ToolChanges::between(&before, &after).unwrap().describe(),
            "d added, c removed, b redefined and the tools reordered"
        );
        assert_eq!(ToolChanges::between(&before, &before), None);
    }
}
