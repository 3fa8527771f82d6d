//! The two panes that show a page: the main one, where it shows no tree, and the inspector.

use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Rect};

use super::frame::{border, fitted, label, put, tabs, width};
use super::{Target, tree};
use crate::answer::Filter;
use crate::answer::steps::Role;
use crate::base::text::clip;
use crate::render::text::style::{ACCENT, faint, plain, strong};
use crate::render::text::{Page, Spans, words};
use crate::tui::app::{App, Pane, Tab};
use crate::tui::pages::Reading;
use crate::tui::views::{Title, VIEWS, View};

pub fn draw_main(app: &mut App, buffer: &mut Buffer) {
    let area = app.layout.pane(Pane::Main);
    border(buffer, area, app.focus == Pane::Main, title(app));
    if app.tree.is_some() {
        let (current, edge) = (
            app.view,
            Rect {
                y: area.bottom() - 1,
                ..area.inner(Margin::new(1, 0))
            },
        );
        let [inside, after] = [52, 62].map(|needed| if edge.width > needed { " " } else { "" });
        tabs(
            app,
            buffer,
            edge,
            VIEWS.iter().filter_map(|view| {
                let (key, name) = (view.keys.split(' ').next()?, view.tab?);
                Some((
                    format!("{key}{inside}{name}{after}"),
                    *view == current,
                    Target::View(*view),
                ))
            }),
        );
    }
    if app.shows_tree() && app.tree.is_some() {
        return tree::draw(app, buffer);
    }
    let text = app.layout.text(Pane::Main);
    let turn = app
        .tree
        .as_ref()
        .and_then(|tree| tree.turn())
        .filter(|_| app.view == View::TRANSCRIPT)
        .map(|turn| turn.key());
    let start = |page: &Page| {
        page.anchors
            .iter()
            .find(|(_, key)| Some(*key) == turn)
            .map_or(0, |(line, _)| *line)
    };
    if let Some(page) = app
        .document
        .task
        .answer()
        .filter(|_| app.is_following && turn.is_some())
    {
        app.document.top = Some(page.lines.len().saturating_sub(text.height.into()));
    }
    let filter = Some(&*app.listing.filter).filter(|_| turn.is_some());
    draw(&mut app.document, buffer, text, start, filter);
}

fn title(app: &App) -> Spans {
    let scope = || {
        faint(if app.listing.query.is_empty() {
            " · all conversations"
        } else {
            " · the conversations found"
        })
    };
    match (app.view.title, &app.tree) {
        _ if app.explains_rule() => vec![strong("Finding")],
        (Title::Fixed(title), _) => vec![strong(title)],
        (_, None) => Vec::new(),
        (Title::Listed(title), _) => vec![strong(title), scope()],
        (Title::Conversation, Some(tree)) => {
            let raw = if tree.is_raw && app.shows_tree() {
                " · raw spans"
            } else {
                ""
            };
            vec![
                strong(clip(&tree.conversation.key.to_string(), 40)),
                faint(format!("{raw} · {}", words::verdict(&tree.conversation))),
            ]
        }
    }
}

pub fn draw_inspector(app: &mut App, buffer: &mut Buffer) {
    let area = app.layout.pane(Pane::Inspector);
    let subject = match (
        app.inspected().filter(|_| !app.inspects_conversation()),
        &app.tree,
    ) {
        (Some(_), Some(tree)) if tree.cursor.row == 0 && app.tab == Tab::Summary => {
            format!("turn {}", tree.timeline[tree.cursor.entry].number)
        }
        (_, Some(tree))
            if app.tab == Tab::Summary
                && !app.inspects_conversation()
                && tree
                    .step()
                    .is_some_and(|step| matches!(step.role, Role::Set { .. })) =>
        {
            "sibling set".into()
        }
        (Some((turn, node)), _) => words::short_label(turn.analysis().site(node)).into(),
        (None, _) => "conversation".into(),
    };
    let title = fitted(
        [strong(subject)],
        usize::from(area.width).saturating_sub(38).max(6),
    );
    let (taken, current) = (width(&title) as u16 + 4, app.tab);
    border(buffer, area, app.focus == Pane::Inspector, title);
    let edge = Rect {
        x: area.x + taken,
        width: area.width.saturating_sub(taken + 1),
        ..area
    };
    tabs(
        app,
        buffer,
        edge,
        Tab::ALL
            .into_iter()
            .map(|(tab, name)| (name.into(), tab == current, Target::Tab(tab))),
    );
    draw(
        &mut app.inspector,
        buffer,
        app.layout.text(Pane::Inspector),
        |_| 0,
        Some(&app.listing.filter),
    );
}

/// A new page is shown from its `start`, or from the first match after that if it would be out of sight.
fn draw(
    reading: &mut Reading,
    buffer: &mut Buffer,
    area: Rect,
    start: impl Fn(&Page) -> usize,
    filter: Option<&Filter>,
) {
    let Some(page) = reading.task.answer() else {
        return put(buffer, area, vec![faint("…")], Vec::new());
    };
    let height = usize::from(area.height);
    let place = || {
        let from = start(page);
        let until = page
            .anchors
            .iter()
            .map(|(line, _)| *line)
            .find(|line| *line > from)
            .unwrap_or(page.lines.len());
        let has_match = |filter: &Filter| {
            (from..until).find(|at| {
                filter
                    .highlights(&page.lines[*at].to_string())
                    .next()
                    .is_some()
            })
        };
        filter
            .filter(|filter| !filter.is_empty())
            .and_then(has_match)
            .filter(|at| *at >= from + height)
            .map_or(from, |at| at - height / 3)
    };
    // The last turn of a transcript may start at the top, however short it is.
    let bottom = page
        .lines
        .len()
        .saturating_sub(height)
        .max(page.anchors.last().map_or(0, |(line, _)| *line));
    let top = *reading
        .top
        .insert(reading.top.unwrap_or_else(place).min(bottom));
    for (row, line) in area.rows().zip(&page.lines[top.min(page.lines.len())..]) {
        buffer.set_line(row.x, row.y, line, row.width);
    }
    if page.lines.len() > height {
        let thumb = Rect {
            x: area.right() + 1,
            y: area.y + ((height - 1) * top / bottom.max(1)) as u16,
            width: 1,
            height: 1,
        };
        label(buffer, thumb, vec![plain("┃").style(ACCENT)]);
    }
}
