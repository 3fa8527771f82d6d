//! JSON, indented and coloured.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value as Json;

use super::style::{AGENT, FAINT, GOOD, MODEL, plain, styled};
use super::{Page, Spans};
use crate::base::text::width;

/// A string, with its colon if it is a key; or a number or word.
static TOKEN: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r#""(?:[^"\\]|\\.)*"?(:)?|[-+.0-9A-Za-z]+"#).ok());

fn coloured(line: &str) -> Spans {
    let (mut spans, mut position) = (Vec::new(), 0);
    for token in TOKEN.iter().flat_map(|token| token.find_iter(line)) {
        let style = match token.as_str() {
            text if text.ends_with("\":") => MODEL,
            text if text.starts_with('"') => GOOD,
            _ => AGENT,
        };
        spans.extend([styled(&line[position..token.start()], FAINT), styled(token.as_str(), style)]);
        position = token.end();
    }
    spans.push(styled(&line[position..], FAINT));
    spans
}

impl Page {
    /// On one line if it fits there. A string is shown as its text.
    pub fn json(&mut self, lead: &str, value: &Json) {
        let lead = styled(lead, FAINT);
        if let Json::String(text) = value {
            return self.limited(text, |page, text| page.hanging(lead, [plain(text)]));
        }
        let pretty = format!("{value:#}");
        let room = self.room().min(120).saturating_sub(lead.width());
        let joined = (pretty.len() < 16 * room).then(|| {
            pretty.lines().map(str::trim_start).fold(String::new(), |joined, line| {
                if joined.ends_with(',') { joined + " " + line } else { joined + line }
            })
        });
        self.limited(&joined.filter(|joined| width(joined) <= room).unwrap_or(pretty), |page, text| {
            for (at, line) in text.lines().enumerate() {
                let indent = " ".repeat(
                    (line.len() - line.trim_start().len()).min(room / 2) + if at == 0 { 0 } else { lead.width() },
                );
                page.hanging(if at == 0 { lead.clone() } else { plain(indent) }, coloured(line.trim_start()));
            }
        });
    }
}
