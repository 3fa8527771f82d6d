//! Two runs side by side: first why they differ, and then where.

mod detail;
mod figures;
mod reasons;

use std::io::Write;

use detail::write_pair;
use figures::{DiffFigure, change};

use super::style::{Looks, faint, plain, strong};
use super::{Page, summary};
use crate::answer::diff::{ConversationPair, Diff, Sides};
use crate::base::text::listing;
use crate::base::units::{count, plural};
use crate::render::output::{in_order, write_page};

/// So many of a side's unpaired conversations are named at the top.
const NAMED_UNPAIRED: usize = 5;

/// So many pairs that differ go on a page.
const SHOWN_PAIRS: usize = 10;

/// The reasons, and the pairs that got worst.
pub fn of(page: &mut Page, diff: &Diff, names: [&str; 2]) {
    write_summary(page, diff, names.into());
    let mut shown = 0;
    for pair in &diff.pairs {
        if shown == SHOWN_PAIRS {
            page.gap();
            page.paragraph("The other pairs are left out: pipe this to see all.");
            break;
        }
        shown += usize::from(write_pair(page, diff, pair));
    }
    if shown == 0 {
        write_no_detail(page);
    }
}

/// The reasons and all pairs, a few at a time, each on a copy of the `blank` page.
pub fn stream(
    out: &mut impl Write,
    diff: &Diff,
    names: [&str; 2],
    blank: &Page,
    looks: Looks,
) -> anyhow::Result<()> {
    let mut page = blank.clone();
    write_summary(&mut page, diff, names.into());
    write_page(out, &page, looks)?;
    let draw = |pairs: &[ConversationPair]| {
        let mut page = blank.clone();
        for pair in pairs {
            write_pair(&mut page, diff, pair);
        }
        page
    };
    let mut has_detail = false;
    in_order(&diff.pairs, ConversationPair::span_count, draw, |page| {
        if !page.lines.is_empty() {
            has_detail = true;
            writeln!(out)?;
        }
        Ok(write_page(out, &page, looks)?)
    })?;
    if !has_detail {
        let mut page = blank.clone();
        write_no_detail(&mut page);
        writeln!(out)?;
        write_page(out, &page, looks)?;
    }
    Ok(())
}

fn write_summary(page: &mut Page, diff: &Diff, names: Sides<&str>) {
    page.wrapped([faint("A  "), strong(names.a)]);
    page.wrapped([faint("B  "), strong(names.b)]);
    reasons::write(page, diff);
    page.heading("Totals");
    write_totals(page, diff);
    write_pairing(page, diff);
}

fn write_no_detail(page: &mut Page) {
    page.gap();
    page.paragraph("No turn differs in its calls, tokens, time or findings.");
}

fn write_totals(page: &mut Page, diff: &Diff) {
    let totals = diff.totals.as_ref();
    let mut rows = Vec::new();
    for figure in DiffFigure::ALL {
        let texts = totals.map(|totals| figure.text(totals));
        let change = figure.change(totals).unwrap_or_default();
        rows.push(vec![plain(figure), plain(texts.a), plain(texts.b), change]);
    }
    for finding in &diff.findings {
        let counts = finding.counts.map(u64::from);
        rows.push(vec![
            plain(finding.rule.code),
            plain(count(counts.a)),
            plain(count(counts.b)),
            change(counts.b > counts.a, count(counts.a.abs_diff(counts.b))),
        ]);
    }
    page.table(&["", ">A", ">B", ">change"], rows);
    for (side, totals) in [("A", totals.a), ("B", totals.b)] {
        if totals.is_cost_lower_bound() {
            let reasons = summary::because(totals.cost_shortfalls());
            page.wrapped([faint(format!("{side} is a lower bound, {reasons}."))]);
        }
    }
    if totals.b.coding_agent_turns > 0 {
        page.wrapped([faint("The cost is what the API would charge.")]);
    }
}

fn write_pairing(page: &mut Page, diff: &Diff) {
    page.heading("Conversations");
    let ways = diff.pairings().into_iter();
    let ways: Vec<_> = ways
        .map(|(by, pairs)| format!("{} by {by}", plural(pairs, "pair")))
        .collect();
    if ways.is_empty() {
        page.paragraph("None could be paired: they share neither ids nor captured questions.");
    } else {
        page.paragraph(&format!("{}, the worst first.", listing(ways)));
    }
    let unpaired = diff.unpaired();
    for (side, mut ids) in [("A", unpaired.a), ("B", unpaired.b)] {
        let all = ids.len();
        if all > NAMED_UNPAIRED {
            ids.truncate(NAMED_UNPAIRED);
            ids.push(format!("{} more", count((all - NAMED_UNPAIRED) as u64)));
        }
        if all > 0 {
            let lead = format!("{} unpaired, only in {side}: ", count(all as u64));
            page.wrapped([strong(lead), plain(listing(ids))]);
        }
    }
}
