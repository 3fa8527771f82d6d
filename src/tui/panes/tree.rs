//! A conversation's turns as a tree with timing bars. The timeline is the same with more room for the bars.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::Layout;
use super::bars::{Bar, Scale};
use super::frame::{fitted, put, row, width, window};
use crate::answer::steps::{Role, Step};
use crate::answer::timing::Timing;
use crate::base::text::clip;
use crate::base::units::{duration, local_time, money, plural};
use crate::conversation::{Entry, Turn};
use crate::dialect::Kind;
use crate::render::text::style::{
    self, BAD, FAINT, PLAIN, STRONG, WARNING, faint, plain, strong, styled,
};
use crate::render::text::{Spans, words};
use crate::rules::Severity;
use crate::trace::{Anchor, Bucket, NodeRef};
use crate::tui::app::{App, Pane};
use crate::tui::tree::{Position, Rows, Tree};
use crate::tui::views::View;

const TIME: usize = 7;
/// A name is not cut shorter than this for the sake of its outcome.
const NAME: usize = 12;
/// At most so many attempts of a call are drawn on its row.
const ATTEMPTS: usize = 256;

/// The widths of a row's parts.
#[derive(Clone, Copy)]
struct Columns {
    name: usize,
    bar: usize,
    tokens: usize,
    cost: usize,
}

impl Columns {
    fn of(cells: usize, is_timeline: bool) -> Self {
        let (tokens, cost) = (
            if cells >= 44 && !is_timeline {
                11 + usize::from(cells >= 60) * 3
            } else {
                0
            },
            if cells >= 84 && !is_timeline { 9 } else { 0 },
        );
        let rest = cells.saturating_sub(TIME + tokens + cost);
        let name = if is_timeline {
            (rest * 2 / 5).min(40)
        } else {
            (rest * 5 / 8).clamp(rest.min(23), 48)
        };
        Self {
            name,
            bar: rest - name,
            tokens,
            cost,
        }
    }

    fn figures(self, nanos: u64, tokens: (String, ratatui::style::Style), cost: String) -> Spans {
        let cell =
            |text: &str, cells: usize| format!("{:>cells$}", clip(text, cells.saturating_sub(1)));
        let time = if nanos == 0 {
            String::new()
        } else {
            duration(nanos)
        };
        vec![
            faint(cell(&time, TIME)),
            styled(cell(&tokens.0, self.tokens), tokens.1),
            faint(cell(&cost, self.cost)),
        ]
    }
}

pub fn draw(app: &mut App, buffer: &mut Buffer) {
    let (mut area, is_timeline, height) = (
        app.layout.text(Pane::Main),
        app.view == View::TIMELINE,
        app.layout.tree_height(app.view),
    );
    let Some(tree) = app
        .tree
        .as_ref()
        .filter(|tree| !tree.timeline.is_empty() && height > 0)
    else {
        return;
    };
    let (columns, mut line) = (
        Columns::of(area.width.into(), is_timeline),
        tree.cursor_line,
    );
    let fills = app.is_following;
    let positions = window(
        &mut line,
        height,
        tree.walk(tree.cursor, true),
        tree.cursor,
        tree.walk(tree.cursor, false),
        fills,
    );
    let scale_of = |entry: usize| {
        let whole = tree.timeline[entry].turn.as_ref().map(|turn| Scale {
            start: turn.start,
            length: turn.duration(),
            cells: columns.bar,
        })?;
        let moment = tree
            .step()
            .zip(tree.turn())
            .map_or(0, |(step, turn)| turn.analysis().nodes[step.node].start);
        Some(if is_timeline && entry == tree.cursor.entry {
            whole.magnified(app.magnification, moment)
        } else {
            whole
        })
    };
    if let Some((turn, scale)) = tree
        .turn()
        .zip(scale_of(tree.cursor.entry))
        .filter(|_| is_timeline)
    {
        legend(
            buffer,
            area,
            turn,
            tree.rows(tree.cursor.entry).timing(turn),
            scale,
            columns,
        );
    }
    if is_timeline {
        (area.y, area.height) = (
            area.y + Layout::TIMELINE_HEAD,
            area.height - Layout::TIMELINE_HEAD,
        );
    }
    for (line, position) in area.rows().zip(&positions) {
        let (left, right) = describe(app, tree, *position, columns, scale_of(position.entry));
        put(buffer, line, left, Vec::new());
        put(buffer, line, Vec::new(), right);
    }
    area.rows()
        .take(positions.len())
        .enumerate()
        .for_each(|(at, area)| row(app, buffer, Pane::Main, area, at as isize - line as isize));
    app.tree.iter_mut().for_each(|tree| tree.cursor_line = line);
}

fn legend(
    buffer: &mut Buffer,
    area: Rect,
    turn: &Turn,
    timing: &Timing,
    scale: Scale,
    columns: Columns,
) {
    let activities = [
        ("model", style::MODEL),
        ("tools", style::TOOL),
        ("back-off", WARNING),
        ("waiting", PLAIN),
    ];
    let parts = activities
        .into_iter()
        .zip(timing.spent)
        .flat_map(|((name, style), nanos)| {
            [
                styled(format!("{name} "), style),
                plain(format!("{}   ", duration(nanos))),
            ]
        });
    put(
        buffer,
        area,
        parts.collect(),
        vec![faint("━ critical path")],
    );
    let axis = Rect {
        x: area.x + columns.name as u16,
        y: area.y + 1,
        width: columns.bar as u16,
        height: 1,
    };
    let [from, to] =
        [0, scale.length].map(|offset| duration((scale.start - turn.start).saturating_add(offset)));
    put(
        buffer,
        axis,
        vec![faint("─".repeat(columns.bar))],
        Vec::new(),
    );
    put(
        buffer,
        axis,
        vec![faint(format!("├ {from} "))],
        vec![faint(format!(" {to} ┤"))],
    );
}

fn describe(
    app: &App,
    tree: &Tree,
    position: Position,
    columns: Columns,
    scale: Option<Scale>,
) -> (Spans, Spans) {
    let (entry, rows) = (&tree.timeline[position.entry], tree.rows(position.entry));
    let Some(at) = position.row.checked_sub(1) else {
        return heading(app, entry, &rows, columns);
    };
    let Some((((step, is_folded), analysis), (scale, turn))) = rows
        .steps
        .get(at)
        .zip(rows.analysis.as_ref())
        .zip(scale.zip(entry.turn.as_ref()))
    else {
        let tool = entry
            .untraced_calls
            .get(at - rows.steps.len())
            .and_then(|call| call.tool);
        return (
            vec![
                plain("  "),
                styled(tool.map_or("a tool", |name| name.as_str()), style::TOOL),
                styled(" ⚠ not traced", WARNING),
            ],
            Vec::new(),
        );
    };
    let site = analysis.site(step.node);
    let (name, mut outcome) = words::step(*step, site);
    let is_set = matches!(step.role, Role::Set { .. });
    outcome.extend(
        (!is_set && step.role != Role::Attempt(1) && tree.conversation.is_unlogged(turn, site.id))
            .then(|| styled(" ⚠ not in the log", WARNING)),
    );
    outcome.extend(is_folded.then(|| faint(" ▸")));
    let indent = vec![plain("  "), words::margin(*step, true)];
    // Where the pane is narrow, what went wrong matters more than the bar, which the timeline always has.
    let needed = if site.kind == Kind::Missing {
        width(&name)
    } else {
        width(&name).min(NAME)
    };
    let has_bar = !is_set
        && (app.view == View::TIMELINE || width(&indent) + needed + width(&outcome) < columns.name);
    let room = if has_bar {
        columns.name.saturating_sub(1)
    } else {
        columns.name + columns.bar
    };
    let outcome = fitted(
        outcome,
        room.saturating_sub(width(&indent) + width(&name).min(NAME))
            .max(2),
    );
    let mut left = [
        fitted(
            indent.into_iter().chain(name),
            room.saturating_sub(width(&outcome)),
        ),
        outcome,
    ]
    .concat();
    if is_set {
        return (left, Vec::new());
    }
    if has_bar {
        left.push(plain(" ".repeat(columns.name.saturating_sub(width(&left)))));
        left.extend(scale.draw(&bars(
            *step,
            site,
            (app.view == View::TIMELINE).then(|| rows.timing(turn)),
        )));
    }
    (left, figures(app, *step, site, columns))
}

fn bars(step: Step, site: NodeRef<'_>, timing: Option<&Timing>) -> Vec<Bar> {
    let bar = |site: NodeRef<'_>| Bar {
        start: site.start,
        end: if site.span().is_unfinished() {
            site.outline().end
        } else {
            site.end
        },
        style: if site.is_failure() {
            BAD
        } else {
            words::style_of(site.kind)
        },
        has_failed: site.is_failure(),
        is_thin: site.kind == Kind::Missing
            || timing.is_some_and(|timing| !timing.critical.contains(&site.id)),
    };
    match site.tool_call().filter(|_| step.role == Role::Call) {
        Some(call) => site
            .analysis
            .attempts(call)
            .iter()
            .take(ATTEMPTS)
            .map(|attempt| bar(site.analysis.site(attempt.node)))
            .collect(),
        None => vec![bar(site)],
    }
}

/// Tokens that are not counted stand in brackets.
fn figures(app: &App, step: Step, site: NodeRef<'_>, columns: Columns) -> Spans {
    if let Some(call) = site.tool_call().filter(|_| step.role == Role::Call) {
        return columns.figures(
            if call.start == 0 {
                0
            } else {
                call.end - call.start
            },
            (String::new(), PLAIN),
            String::new(),
        );
    }
    let tokens = words::tokens(site.usage.tokens());
    let (tokens, cost) = match site.bucket {
        Some(Bucket::Counted) => (
            (tokens, PLAIN),
            app.prices
                .cost(site)
                .map_or("unpriced".into(), |cost| money(cost.into())),
        ),
        Some(bucket) => (
            (
                format!("({tokens})"),
                if bucket == Bucket::Held {
                    WARNING
                } else {
                    FAINT
                },
            ),
            bucket.name().into(),
        ),
        None => ((String::new(), PLAIN), String::new()),
    };
    columns.figures(
        if site.kind == Kind::Missing {
            0
        } else {
            site.span().duration()
        },
        tokens,
        cost,
    )
}

fn heading(app: &App, entry: &Entry, rows: &Rows, columns: Columns) -> (Spans, Spans) {
    let mut left = vec![
        faint(if rows.is_open { "▾ " } else { "▸ " }),
        strong(if entry.is_turn() {
            format!("{} ", entry.number)
        } else {
            String::new()
        }),
    ];
    left.extend(
        words::turn_state(entry)
            .into_iter()
            .flat_map(|state| [state, plain(" ")]),
    );
    let Some((turn, analysis)) = entry.turn.as_ref().zip(rows.analysis.as_ref()) else {
        return (left, Vec::new());
    };
    let (tally, head) = (
        turn.tally(),
        analysis.site(analysis.turns[turn.index as usize].head),
    );
    left.extend(
        (head.is_failure() && head.call.is_none() && !head.is_request)
            .then(|| styled("✗ failed ", BAD)),
    );
    match app
        .questions
        .latest()
        .and_then(|known| known.get(&turn.key())?.1.as_ref())
    {
        Some(question) => left.push(strong(question)),
        None => {
            let name = if matches!(turn.anchor, Anchor::Agent | Anchor::Nothing) {
                head.shape.label().into()
            } else {
                plural(tally.spans, "span")
            };
            left.extend([
                styled(name, STRONG),
                faint(format!("  {}", local_time(turn.start, "%T"))),
            ]);
        }
    }
    let has_own_flag =
        head.kind == Kind::Agent && head.marks().any(|mark| mark.severity > Severity::Note);
    let flags = if rows.is_open && !has_own_flag {
        Vec::new()
    } else {
        words::flags(&tally)
    };
    let left = [
        fitted(
            left,
            (columns.name + columns.bar).saturating_sub(width(&flags)),
        ),
        flags,
    ]
    .concat();
    (
        left,
        columns.figures(
            turn.duration(),
            (words::counted(&tally), STRONG),
            words::cost(&tally),
        ),
    )
}
