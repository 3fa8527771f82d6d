//! The views that have no key: of the selected problem or rule, and of why no conversation is selected.

use std::sync::Arc;

use super::{Body, Title, View, output};
use crate::answer::brief;
use crate::answer::triage::Problem;
use crate::base::text::clip;
use crate::base::units::{count, local_time};
use crate::engine::{Phase, Snapshot};
use crate::render::text::style::{faint, plain};
use crate::render::text::{self, Page};
use crate::render::triage;
use crate::rules::RuleId;
use crate::tui::App;
use crate::tui::scroll::LazyPage;

/// So many occurrences of a finding, and so many conversations with a problem, are listed.
const LISTED: usize = 50;

pub const PROBLEM: View = View {
    title: Title::Fixed("Problem"),
    body: Body::Page(problem_draft),
    ..View::PLAIN
};

pub const RULE: View = View {
    title: Title::Fixed("Finding"),
    body: Body::Page(rule_draft),
    ..View::PLAIN
};

pub const NOTHING: View = View {
    title: Title::Fixed(""),
    hints: &["7 input"],
    body: Body::Page(nothing_draft),
    ..View::PLAIN
};

pub const NO_MATCH: View = View {
    hints: &["/ search", "Esc clear"],
    ..NOTHING
};

/// Of a program that failed before it sent a span.
pub const CRASH: View = View {
    title: Title::Fixed("The program failed and sent no spans. Its output"),
    hints: &["j/k scroll", "o pager"],
    body: Body::Page(output::draft),
    ..View::PLAIN
};

const ENDED_ADVICE: &str = "The program has ended. `0` shows its output, and `q` lists the likely reasons why nothing came.";

fn problem_draft(app: &App) -> Option<LazyPage> {
    let problem = app.problems.selected()?.clone();
    let snapshot = app.data.snapshot.clone();
    let subject = (problem.kind, app.problems.cursor());
    Some(LazyPage::new(subject, Arc::as_ptr(&problem), move |page| {
        triage::problem(page, &problem);
        conversations_with(page, &problem, &snapshot);
    }))
}

fn conversations_with(page: &mut Page, problem: &Problem, snapshot: &Snapshot) {
    page.heading("Where");
    let touched = problem
        .conversations
        .iter()
        .filter_map(|key| snapshot.get(*key));
    for conversation in touched.take(LISTED) {
        let time = faint(local_time(conversation.start(), "%b %-d %R  "));
        let question = brief::question(conversation, &snapshot.store);
        let name = question.unwrap_or_else(|| conversation.key.to_string());
        let room = page.room().saturating_sub(time.width());
        page.line([time, plain(clip(&name, room))]);
    }
    if let more @ 1.. = problem.conversations.len().saturating_sub(LISTED) {
        page.line([faint(format!("and {} more", count(more as u64)))]);
    }
}

fn rule_draft(app: &App) -> Option<LazyPage> {
    let rule = app.rule?;
    let scope = app.scope()?;
    Some(LazyPage::new(rule, scope.version, move |page| {
        text::finding::explain(page, &rule);
        occurrences(page, rule, &scope.snapshot);
    }))
}

fn occurrences(page: &mut Page, rule: RuleId, snapshot: &Snapshot) {
    page.heading("Where");
    let having = snapshot
        .newest_first()
        .filter(|conversation| conversation.tally.count(|key| key.rule == rule) > 0);
    let found = having.flat_map(|conversation| {
        let findings = conversation.findings(move |key| key.rule == rule);
        findings.map(|finding| (conversation.key, finding))
    });
    for (conversation, finding) in found.take(LISTED) {
        let name = clip(&conversation.to_string(), 16);
        page.prose(faint(format!("{name}  ")), &finding.message());
    }
}

fn nothing_draft(app: &App) -> Option<LazyPage> {
    let snapshot = app.data.snapshot.clone();
    let has_ended = app.exit_status().is_some();
    let advice = if has_ended {
        ENDED_ADVICE.into()
    } else {
        app.source.advice.clone()
    };
    let query = app.listing.query.clone();
    let is_searching = app.listing.is_searching();
    let version = (app.data.version, is_searching, has_ended);
    Some(LazyPage::new(query.clone(), version, move |page| {
        if snapshot.newest_first().next().is_none() {
            no_spans(page, &snapshot, &advice, has_ended);
        } else if is_searching {
            page.paragraph("Searching…");
        } else {
            page.paragraph(&format!(
                "No conversation matches `{query}`. Esc clears the search, and ? lists its terms."
            ));
        }
    }))
}

fn no_spans(page: &mut Page, snapshot: &Snapshot, advice: &str, has_ended: bool) {
    match snapshot.phase {
        Phase::Loading => return page.paragraph("Reading…"),
        Phase::Following if !has_ended => page.heading("No spans yet"),
        _ => page.heading("No spans"),
    }
    text::input::faults(page, &snapshot.input, 5);
    page.gap();
    page.paragraph(advice);
}
