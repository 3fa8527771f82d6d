//! `report` for people.

use crate::answer::report::{List, Report};
use crate::base::units::{count, plural};
use crate::render::text::style::{faint, plain};
use crate::render::text::{Page, summary};

/// The totals come last, where they stay on the screen.
pub fn write(page: &mut Page, report: &Report, most_rows: usize) {
    if let Some(list) = &report.list {
        write_list(page, list, most_rows);
    }
    let totals = &report.totals;
    page.heading(&plural(totals.conversations(), "conversation"));
    page.line([
        faint("modes   "),
        plain(format!(
            "{} authoritative · {} advisory",
            count(totals.authoritative.into()),
            count(totals.advisory.into())
        )),
    ]);
    summary::totals(page, totals);
    if totals.marks().next().is_some() {
        page.heading("Findings");
        summary::findings(page, totals);
        page.gap();
        page.paragraph("`tracetail check` gives an example of each, with its fix.");
    }
}

fn write_list(page: &mut Page, list: &List, most_rows: usize) {
    let listed = list.foremost(most_rows);
    let left_out = list.conversations.len() - listed.len();
    if left_out > 0 {
        page.paragraph(&format!(
            "{} left out: narrow the list with `--where`, or pipe it to see all.",
            plural(left_out, "conversation")
        ));
    }
    if !listed.is_empty() {
        summary::conversations(page, listed);
    }
    for conversation in listed {
        if let Some(compared) = &conversation.reconciliation {
            page.heading(&format!("{}, beside the runtime's log", conversation.key));
            summary::reconciliation(page, compared);
        }
    }
}

pub fn report(page: &mut Page, snapshot: &crate::engine::Snapshot, _: &[()]) {
    write(page, &Report::of_totals(snapshot), 0);
}
