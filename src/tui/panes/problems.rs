//! What is wrong with the agent, the costliest first.

use ratatui::buffer::Buffer;

use super::frame::{border, list, more_below, put};
use crate::base::text::width;
use crate::render::text::style::{BAD, GOOD, faint, plain, strong, styled};
use crate::tui::App;
use crate::tui::arrangement::Pane;

pub fn draw(app: &App, buffer: &mut Buffer) {
    let area = app.layout.text(Pane::Problems);
    let has_keys = app.has_keys(Pane::Problems);
    let problems = app.problems.list().unwrap_or_default();
    let selected = has_keys.then(|| app.problems.cursor());
    let subject = if app.data.snapshot.is_short_of_memory {
        "Problems of the newest"
    } else {
        "Problems"
    };
    let title = vec![strong(subject), more_below(problems.len(), selected, area)];
    border(buffer, app.layout.pane(Pane::Problems), has_keys, title);
    match app.problems.list() {
        _ if app.listing.is_empty() => {
            put(buffer, area, vec![faint("nothing to check")], Vec::new())
        }
        None => put(buffer, area, vec![faint("looking…")], Vec::new()),
        Some([]) => put(
            buffer,
            area,
            vec![styled("✓ ", GOOD), plain("none found")],
            Vec::new(),
        ),
        Some(problems) => {
            let prices: Vec<_> = problems.iter().map(|problem| problem.price()).collect();
            let cells = prices.iter().map(|price| width(price)).max().unwrap_or(0);
            let rows = problems.iter().zip(prices).map(|(problem, price)| {
                let price = styled(format!("{price:>cells$} "), BAD);
                (vec![price, plain(&problem.headline)], Vec::new())
            });
            list(buffer, area, rows, selected);
        }
    }
}
