//! `check` as JUnit XML: one test case for the input, and one for each rule and emitter.

use std::io::{self, Write};

use super::check::Check;
use crate::base::text::safe_block;
use crate::render::text::{Page, input};
use crate::rules::RuleId;

/// XML has no way at all to write control characters or these two.
fn escaped(text: &str) -> String {
    let text = safe_block(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}

fn case(name: &str, failure: Option<String>, write: impl FnOnce(&mut Page)) -> (bool, String) {
    let mut page = Page::new(120);
    write(&mut page);
    let text = escaped(&page.to_text());
    let body = match &failure {
        Some(message) => format!("<failure message=\"{}\">{text}</failure>", escaped(message)),
        None if text.is_empty() => String::new(),
        None => format!("<system-out>{text}</system-out>"),
    };
    (
        failure.is_some(),
        format!(
            "    <testcase classname=\"tracetail\" name=\"{}\">{body}</testcase>\n",
            escaped(name)
        ),
    )
}

pub fn write(out: &mut impl Write, check: &Check<'_>) -> io::Result<()> {
    let faults = (!check.faults.is_empty()).then(|| check.faults.join("; "));
    let mut cases = vec![case("input", faults, |page| {
        input::faults(page, &check.snapshot.input, 20)
    })];
    for rule in RuleId::all() {
        let before = cases.len();
        for group in check.groups.iter().filter(|group| group.mark.rule == rule) {
            let name = group.mark.emitter().map_or(rule.code.into(), |emitter| {
                format!("{} ({emitter})", rule.code)
            });
            cases.push(case(
                &name,
                group.fails.then(|| group.example.message()),
                |page| group.write(page, true),
            ));
        }
        cases.extend((cases.len() == before).then(|| case(rule.code, None, |_| {})));
    }
    let counts = format!(
        "name=\"tracetail\" tests=\"{}\" failures=\"{}\" errors=\"0\"",
        cases.len(),
        cases.iter().filter(|(fails, _)| *fails).count()
    );
    let cases: String = cases.into_iter().map(|(_, case)| case).collect();
    write!(
        out,
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {counts}>\n  <testsuite {counts}>\n{cases}  </testsuite>\n</testsuites>\n"
    )
}
