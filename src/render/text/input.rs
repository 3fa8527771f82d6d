//! The state of the input, and the runtime's log beside it.

use super::style::{BAD, WARNING, faint, plain, strong, styled};
use super::{Page, summary};
use crate::base::units::{count, plural};
use crate::conversation::Conversation;
use crate::engine::Input;

/// What went wrong with the input, and what a reader should know of it. Each list shows at most `limit` items.
pub fn faults(page: &mut Page, input: &Input, limit: usize) {
    for error in &input.errors {
        page.hanging(styled("✗ ", BAD), [plain(error)]);
    }
    for path in &input.awaited {
        page.wrapped([plain(format!("Waiting for {path} to be created."))]);
    }
    if input.skipped > 0 {
        let records = plural(input.skipped, "record");
        page.line([styled(format!("⚠ {records} skipped"), WARNING)]);
        let shown = &input.problems[..limit.min(input.problems.len())];
        for problem in shown {
            page.hanging(plain("  "), [plain(problem)]);
        }
        more(page, input.skipped - shown.len() as u64);
    }
    if !input.unreadable.is_empty() {
        let files = plural(input.unreadable.len(), "file");
        page.line([styled(format!("⚠ {files} could not be read"), WARNING)]);
        list_files(page, &input.unreadable, limit);
    }
    let others: Vec<_> = input.no_traces().cloned().collect();
    if !others.is_empty() {
        let files = plural(others.len(), "file");
        page.line([faint(format!("· {files} passed over, as no trace"))]);
        list_files(page, &others, limit);
    }
    for note in &input.notes {
        page.hanging(faint("· "), [faint(note)]);
    }
}

fn list_files(page: &mut Page, files: &[(String, String)], limit: usize) {
    for (path, cause) in files.iter().take(limit) {
        page.hanging(plain("  "), [plain(path), faint(format!(": {cause}"))]);
    }
    more(page, files.len().saturating_sub(limit) as u64);
}

fn more(page: &mut Page, left_out: u64) {
    if left_out > 0 {
        page.line([faint(format!("  and {} more", count(left_out)))]);
    }
}

pub fn sources(page: &mut Page, input: &Input, conversation: Option<&Conversation>) {
    page.heading("Input");
    page.line([plain(format!("{} read", plural(input.records, "record")))]);
    faults(page, input, usize::MAX);
    page.heading("The runtime's log");
    if let Some(conversation) = conversation
        && let Some(log) = &conversation.reconciliation
    {
        page.line([strong(conversation.key)]);
        summary::reconciliation(page, log);
    } else {
        page.paragraph(
            "No log covers this conversation. With `--events FILE`, its turns, calls and tokens are compared with \
             the runtime's own record.",
        );
    }
}
