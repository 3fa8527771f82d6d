//! `triage` for people and for programs.

use serde::Serialize;

use super::text::style::{ACCENT, BAD, faint, plain, strong, styled};
use super::text::{Page, Spans};
use crate::answer::triage::Problem;
use crate::base::units::{duration, money, plural};

#[derive(Serialize)]
pub struct TriageDocument<'p> {
    schema: u32,
    problems: &'p [Problem],
}

impl<'p> TriageDocument<'p> {
    pub fn of(problems: &'p [Problem]) -> Self {
        Self {
            schema: 1,
            problems,
        }
    }
}

/// All problems. `input` is what follows a command's id to read the same input again.
pub fn problems(page: &mut Page, problems: &[Problem], conversations: u32, input: &str) {
    let conversations = plural(conversations, "conversation");
    if problems.is_empty() {
        return page.paragraph(&format!("No problem stands out in {conversations}."));
    }
    page.wrapped([
        strong(plural(problems.len(), "problem")),
        plain(format!(
            " in {conversations}, the costliest first. Costs are estimates."
        )),
    ]);
    for (number, one) in (1..).zip(problems) {
        page.gap();
        page.hanging(faint(format!("{number:>2}. ")), title(one));
        page.indented([plain("    ")], |page| {
            details(page, one);
            let command = format!("tracetail show {} {input}", one.example.span_id());
            page.line([faint("example: "), styled(command, ACCENT)]);
        });
    }
}

/// One problem, with no word on how to open its example.
pub fn problem(page: &mut Page, problem: &Problem) {
    page.wrapped(title(problem));
    details(page, problem);
}

fn title(problem: &Problem) -> Spans {
    vec![
        strong(&problem.summary),
        faint(format!("  {}", problem.kind)),
    ]
}

fn details(page: &mut Page, problem: &Problem) {
    let mut figures = vec![plain(plural(problem.conversations.len(), "conversation"))];
    if let Some(dollars) = problem.cost_usd {
        figures.push(plain(format!(
            " · about {}",
            money((dollars * 1e9) as u128)
        )));
    }
    if problem.seconds >= 1.0 {
        figures.push(plain(format!(
            " · {}",
            duration((problem.seconds * 1e9) as u64)
        )));
    }
    if problem.failed_turns > 0 {
        figures.push(plain(" · "));
        figures.push(styled(plural(problem.failed_turns, "failed turn"), BAD));
    }
    page.wrapped(figures);
    for evidence in &problem.evidence {
        page.hanging(faint("· "), [plain(evidence)]);
    }
    page.hanging(faint("→ "), [plain(&problem.advice)]);
}
