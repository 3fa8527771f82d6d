//! Edits and patches in the arguments of a call, as coloured diffs.

use std::time::Duration;

use serde_json::{Map, Value as Json};
use similar::{ChangeTag, TextDiff};

use super::Page;
use super::style::{ACCENT, BAD, FAINT, GOOD, PLAIN, STRONG, faint, styled};

/// What editing tools call the text before and after.
const EDIT_KEYS: [[&str; 2]; 7] = [
    ["old_string", "new_string"],
    ["oldString", "newString"],
    ["old_str", "new_str"],
    ["old_text", "new_text"],
    ["oldText", "newText"],
    ["old", "new"],
    ["search", "replace"],
];
const CONTEXT_LINES: usize = 2;
/// After this long, a diff settles for a longer script.
const DIFF_TIME: Duration = Duration::from_millis(100);

pub struct Edit<'j> {
    pub keys: [&'static str; 2],
    before: &'j str,
    after: &'j str,
}

impl<'j> Edit<'j> {
    pub fn of(members: &'j Map<String, Json>) -> Option<Self> {
        EDIT_KEYS.into_iter().find_map(|keys| {
            Some(Self {
                keys,
                before: members.get(keys[0])?.as_str()?,
                after: members.get(keys[1])?.as_str()?,
            })
        })
    }

    /// Runs of changed lines, with a little of the text around them.
    fn hunks(&self) -> Vec<Vec<(ChangeTag, &'j str)>> {
        let before: Vec<_> = self.before.lines().collect();
        let after: Vec<_> = self.after.lines().collect();
        let diff = TextDiff::configure()
            .timeout(DIFF_TIME)
            .diff_slices(&before, &after);
        let lines_of = |operations: Vec<similar::DiffOp>| {
            let changes = operations
                .iter()
                .flat_map(|operation| operation.iter_changes(&before, &after));
            changes
                .map(|change| (change.tag(), change.value()))
                .collect()
        };
        diff.grouped_ops(CONTEXT_LINES)
            .into_iter()
            .map(lines_of)
            .collect()
    }

    pub fn write(&self, page: &mut Page) {
        for (at, hunk) in self.hunks().into_iter().enumerate() {
            if at > 0 {
                page.line([faint("  …")]);
            }
            for (tag, text) in hunk {
                line(page, tag, text);
            }
        }
    }
}

pub fn line(page: &mut Page, tag: ChangeTag, text: &str) {
    let (sign, style) = match tag {
        ChangeTag::Delete => ("- ", BAD),
        ChangeTag::Insert => ("+ ", GOOD),
        ChangeTag::Equal => ("  ", FAINT),
    };
    page.limited(text, |page, text| {
        page.hanging(styled(sign, style), [styled(text, style)])
    });
}

/// A unified diff, or a patch in the form that OpenAI's models write.
pub fn is_patch(text: &str) -> bool {
    const HEAD_LINES: usize = 8;
    let starts_patch = |line: &str| line == "*** Begin Patch" || line.starts_with("@@ -");
    text.lines().take(HEAD_LINES).any(starts_patch)
}

fn tag_of(patch_line: &str) -> ChangeTag {
    match patch_line.as_bytes() {
        [b'+', b'+', b'+', b' ', ..] | [b'-', b'-', b'-', b' ', ..] => ChangeTag::Equal,
        [b'+', ..] => ChangeTag::Insert,
        [b'-', ..] => ChangeTag::Delete,
        _ => ChangeTag::Equal,
    }
}

pub fn patch(page: &mut Page, text: &str) {
    for line in text.lines() {
        let style = match tag_of(line) {
            ChangeTag::Insert => GOOD,
            ChangeTag::Delete => BAD,
            ChangeTag::Equal if line.starts_with("@@") => ACCENT,
            ChangeTag::Equal if line.starts_with(['*', '+', '-']) => STRONG,
            ChangeTag::Equal => PLAIN,
        };
        page.wrapped([styled(line, style)]);
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LineCounts {
    pub added: usize,
    pub removed: usize,
}

/// `None` if the arguments hold no edit or patch.
pub fn line_counts(arguments: &Json) -> Option<LineCounts> {
    let mut tags = Vec::new();
    let mut pending = vec![arguments];
    while let Some(value) = pending.pop() {
        match value {
            Json::String(text) if is_patch(text) => tags.extend(text.lines().map(tag_of)),
            Json::Array(items) => pending.extend(items),
            Json::Object(members) => match Edit::of(members) {
                Some(edit) => tags.extend(edit.hunks().into_iter().flatten().map(|(tag, _)| tag)),
                None => pending.extend(members.values()),
            },
            _ => {}
        }
    }
    let count = |wanted| tags.iter().filter(|tag| **tag == wanted).count();
    (!tags.is_empty()).then(|| LineCounts {
        added: count(ChangeTag::Insert),
        removed: count(ChangeTag::Delete),
    })
}
