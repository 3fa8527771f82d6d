//! A conversation's turns, each as a log of its steps. The timeline is the same, with the room given to the bars.

use ratatui::buffer::Buffer;
use ratatui::style::Style;
use ratatui::text::Span;

use super::bars::Scale;
use super::frame::{cursor, fitted, padded, put, width};
use super::timeline;
use crate::answer::steps::{self, Label, Role, Step};
use crate::base::text::{self, clip};
use crate::base::units::{local_time, money, plural};
use crate::base::{Nanos, elapsed};
use crate::conversation::{Entry, Turn};
use crate::dialect::Kind;
use crate::render::text::style::{
    BAD, FAINT, GOOD, PLAIN, TOOL, WARNING, faint, plain, strong, styled,
};
use crate::render::text::{Spans, words};
use crate::rules::Severity;
use crate::trace::{Anchor, Bucket, NodeRef};
use crate::tui::App;
use crate::tui::arrangement::Pane;
use crate::tui::captions::RowCaption;
use crate::tui::tree::{LONG_TURN, Position, Row, Rows, Tree};
use crate::tui::views::View;

/// A name is not cut shorter than this for the sake of what follows it.
const SHORTEST_NAME: usize = 12;

/// The widths of a row's parts. A part with no room has 0.
#[derive(Clone, Copy, Default)]
struct Columns {
    /// All that is left of the bar.
    text: usize,
    /// Within the text: where the argument starts, if the name is short enough.
    name: usize,
    bar: usize,
    time: usize,
    tokens: usize,
    cached: usize,
    cost: usize,
}

impl Columns {
    fn of_log(cells: usize) -> Self {
        let from = |needed: usize, own: usize| if cells >= needed { own } else { 0 };
        let mut columns = Self {
            text: 0,
            name: if cells >= 70 { 20 } else { 0 },
            bar: from(124, 12),
            time: 7,
            tokens: from(60, 12),
            cached: from(100, 5),
            cost: from(100, 9),
        };
        let figures = columns.bar + columns.time + columns.tokens + columns.cached + columns.cost;
        columns.text = cells.saturating_sub(figures);
        columns
    }

    fn of_timeline(cells: usize) -> Self {
        let time = 7;
        let rest = cells.saturating_sub(time);
        let text = (rest * 2 / 5).min(44);
        Self {
            text,
            bar: rest - text,
            time,
            ..Self::default()
        }
    }
}

#[derive(Default)]
struct Figures {
    time: Nanos,
    tokens: Span<'static>,
    cached: String,
    cost: String,
}

impl Figures {
    fn spans(&self, columns: Columns) -> Spans {
        let cell =
            |text: &str, cells: usize| format!("{:>cells$}", clip(text, cells.saturating_sub(1)));
        vec![
            faint(cell(&words::time(self.time), columns.time)),
            styled(
                cell(&self.tokens.content, columns.tokens),
                self.tokens.style,
            ),
            faint(cell(&self.cached, columns.cached)),
            faint(cell(&self.cost, columns.cost)),
        ]
    }
}

struct Painter<'a> {
    app: &'a App,
    tree: &'a Tree,
    columns: Columns,
    is_timeline: bool,
}

pub fn draw(app: &App, tree: &Tree, buffer: &mut Buffer) {
    let area = app.layout.step_rows();
    if area.is_empty() || tree.timeline.is_empty() {
        return;
    }
    let is_timeline = app.arrangement.view == View::TIMELINE;
    let cells = usize::from(area.width);
    let painter = Painter {
        app,
        tree,
        columns: if is_timeline {
            Columns::of_timeline(cells)
        } else {
            Columns::of_log(cells)
        },
        is_timeline,
    };
    if is_timeline && let Some(turn) = tree.turn() {
        let rows = tree.rows(tree.cursor.entry);
        let scale = painter.scale(tree.cursor.entry, turn);
        let head = app.layout.text(Pane::Main);
        timeline::legend(
            buffer,
            head,
            painter.columns.text,
            turn,
            rows.timing(turn),
            scale,
        );
    }
    for (line, position) in area.rows().zip(&tree.window.rows) {
        put(buffer, line, painter.row(*position), Vec::new());
        if *position == tree.cursor {
            cursor(buffer, line, app.has_keys(Pane::Main));
        }
    }
}

impl Painter<'_> {
    fn scale(&self, entry: usize, turn: &Turn) -> Scale {
        let whole = Scale {
            start: turn.start,
            length: turn.duration(),
            cells: self.columns.bar,
        };
        if !self.is_timeline || entry != self.tree.cursor.entry {
            return whole;
        }
        let moment = self
            .tree
            .step()
            .map_or(0, |step| turn.analysis().nodes[step.node].start);
        whole.magnified(self.app.arrangement.magnification, moment)
    }

    fn row(&self, position: Position) -> Spans {
        let entry = &self.tree.timeline[position.entry];
        let rows = self.tree.rows(position.entry);
        let caption = self.app.captions.of_row(self.tree, position);
        let indent = plain(" ".repeat(number_cells(&rows) + 1));
        match (
            rows.list[position.row],
            &entry.turn,
            rows.span(position.row),
        ) {
            (Row::Step { index, is_folded }, Some(turn), Some(span)) => {
                let row = StepRow {
                    step: rows.steps[index],
                    label: rows.labels[index],
                    is_folded,
                    span,
                    caption,
                };
                self.step(&row, &rows, position.entry, turn)
            }
            (Row::InFlight, ..) => match caption {
                Some(RowCaption::Awaited(tools)) => {
                    [vec![indent], words::in_flight(tools)].concat()
                }
                _ => [vec![indent], words::in_flight(&[])].concat(),
            },
            (Row::Untraced(at), ..) => {
                let tool = entry.untraced_calls[at]
                    .tool
                    .map_or("a tool", |name| name.as_str());
                vec![indent, styled(tool, TOOL), styled(" ⚠ not traced", WARNING)]
            }
            _ => self.heading(entry, &rows, caption),
        }
    }

    fn heading(&self, entry: &Entry, rows: &Rows, caption: Option<&RowCaption>) -> Spans {
        let mut left = vec![faint(if rows.is_open { "▾ " } else { "▸ " })];
        if entry.is_turn() {
            left.push(strong(format!("{} ", entry.number)));
        }
        if let Some(state) = words::turn_state(entry) {
            left.extend([state, plain(" ")]);
        }
        let (Some(turn), Some(analysis)) = (&entry.turn, &rows.analysis) else {
            return left;
        };
        let totals = turn.tally();
        let head = analysis.site(analysis.turns[turn.index as usize].head);
        if head.has_failed() && head.call.is_none() && !head.is_request {
            left.push(styled("✗ failed ", BAD));
        }

        let started = faint(format!("  {}", local_time(turn.start, "%T")));
        match (caption, turn.anchor) {
            (Some(RowCaption::Words(question)), _) => left.push(strong(question)),
            (_, Anchor::Agent | Anchor::Nothing) => {
                left.extend([strong(head.shape.label()), started])
            }
            _ => left.extend([strong(plural(totals.spans, "span")), started]),
        }
        let has_own_flag =
            head.kind == Kind::Agent && head.marks().any(|key| key.severity > Severity::Note);
        let flags = if has_own_flag || !rows.is_open {
            words::flags(&totals)
        } else {
            Spans::new()
        };
        let room = self.columns.text + self.columns.bar;
        let left = fitted(left, room.saturating_sub(width(&flags)));
        let figures = Figures {
            time: turn.duration(),
            tokens: strong(words::counted(&totals)),
            cached: words::cache_rate(&totals),
            cost: words::cost(&totals),
        };
        [
            padded([left, flags].concat(), room),
            figures.spans(self.columns),
        ]
        .concat()
    }

    fn step(&self, row: &StepRow<'_>, rows: &Rows, entry: usize, turn: &Turn) -> Spans {
        let columns = self.columns;
        let number = row
            .label
            .number
            .map(|number| number.to_string())
            .unwrap_or_default();
        let mut name = vec![
            faint(format!("{number:>cells$} ", cells = number_cells(rows))),
            words::margin(row.step, true),
        ];
        let (own_name, mut outcome) = words::step(row.step, row.span);
        name.extend(own_name);
        if row.is_folded {
            name.push(faint(" ▸"));
        }

        let opens_call = matches!(row.step.role, Role::Span | Role::Call | Role::Attempt(2..));
        if opens_call && self.tree.conversation.is_unlogged(turn, row.span.id) {
            outcome.insert(0, styled(" ⚠ not in the log", WARNING));
        }
        // In a long turn, a small bar would be a dot.
        let has_bar = columns.bar > 0 && (self.is_timeline || rows.steps.len() <= LONG_TURN);
        let room = if has_bar {
            columns.text
        } else {
            columns.text + columns.bar
        };
        let (argument, ending) = match (self.is_timeline, row.span.is_request) {
            (false, _) => (row.argument(), row.ending(outcome)),
            (true, false) => (row.argument(), Ending::of(outcome)),
            (true, true) => (None, Ending::of(outcome)),
        };
        let text = arrange(name, argument, ending, columns.name, room.saturating_sub(1));
        let mut line = padded(text, room);
        if has_bar {
            let timing = self.is_timeline.then(|| rows.timing(turn));
            line.extend(
                self.scale(entry, turn)
                    .draw(&timeline::bars(row.step, row.span, timing)),
            );
        }
        line.extend(self.figures(row).spans(columns));
        line
    }

    /// Tokens that are not counted stand in brackets.
    fn figures(&self, row: &StepRow<'_>) -> Figures {
        let span = row.span;
        let mut figures = Figures {
            tokens: faint(row.label.added_tokens.map(words::added).unwrap_or_default()),
            ..Figures::default()
        };
        match (row.step.role, span.tool_call()) {
            (Role::Set { .. }, _) => return figures,
            (Role::Call, Some(call)) => {
                figures.time = elapsed(call.start, call.end);
                return figures;
            }
            _ if span.kind == Kind::Missing => {}
            _ => figures.time = span.span().duration(),
        }
        let tokens = words::tokens(span.usage.tokens());
        match span.bucket {
            Some(Bucket::Counted) => {
                let cost = self.app.data.prices.cost(span);
                figures.tokens = plain(tokens);
                figures.cached =
                    words::share(span.usage.cache_read.into(), span.usage.input.into());
                figures.cost = cost.map_or("unpriced".into(), |cost| money(cost.into()));
            }
            Some(bucket) => {
                let style = if bucket == Bucket::Held {
                    WARNING
                } else {
                    FAINT
                };
                figures.tokens = styled(format!("({tokens})"), style);
                figures.cost = words::bucket(bucket).into();
            }
            None => {}
        }
        figures
    }
}

fn number_cells(rows: &Rows) -> usize {
    rows.last_number.max(10).ilog10() as usize + 1
}

struct StepRow<'a> {
    step: Step,
    label: Label,
    is_folded: bool,
    span: NodeRef<'a>,
    caption: Option<&'a RowCaption>,
}

impl StepRow<'_> {
    fn argument(&self) -> Option<Argument<'_>> {
        match self.caption? {
            _ if matches!(self.step.role, Role::Attempt(_)) => None,
            RowCaption::Call(brief, _) if !brief.argument.is_empty() => Some(Argument {
                text: &brief.argument,
                style: PLAIN,
            }),
            RowCaption::Words(words) if !self.span.has_failed() => Some(Argument {
                text: words,
                style: FAINT,
            }),
            _ => None,
        }
    }

    /// What its span says, and what its content adds.
    fn ending(&self, outcome: Spans) -> Ending {
        let mut ending = Ending::of(outcome);
        let words = &mut ending.words;
        match self.caption {
            Some(RowCaption::Call(brief, _)) if brief.has_failed => {
                let last = steps::shown_node(self.span.analysis, self.step);
                if let Some(code) = brief.exit_code
                    && !self.span.analysis.site(last).has_failed()
                {
                    words.insert(0, styled(format!(" ✗ exit {code}"), BAD));
                }
                words.push(styled(format!(" {}", brief.result), BAD));
                ending.is_alarm = true;
            }
            Some(RowCaption::Call(_, Some(lines))) => {
                words.push(styled(format!(" +{}", lines.added), GOOD));
                words.push(styled(format!(" −{}", lines.removed), BAD));
            }
            Some(RowCaption::Call(brief, None)) if !brief.result.is_empty() => {
                words.push(faint(format!(" → {}", brief.result)));
            }
            Some(RowCaption::Words(error)) if self.span.has_failed() => {
                words.push(styled(format!(" {error}"), BAD));
            }
            _ => {}
        }
        ending
    }
}

/// What a call was asked, or what a model said.
struct Argument<'a> {
    text: &'a str,
    style: Style,
}

impl Argument<'_> {
    /// A path loses its first folders, and not the name of its file.
    fn within(&self, cells: usize) -> Span<'static> {
        let is_path = !self.text.contains(' ') && !self.text.contains("://");
        if is_path && text::width(self.text) > cells {
            let mut ends = self
                .text
                .match_indices(['/', '\\'])
                .map(|(at, _)| &self.text[at..]);
            if let Some(end) = ends.find(|end| text::width(end) < cells) {
                return styled(format!("…{end}"), self.style);
            }
        }
        styled(clip(self.text, cells), self.style)
    }
}

/// How a step ended.
struct Ending {
    /// Each part starts with a space.
    words: Spans,
    /// It has the first claim to room.
    is_alarm: bool,
}

impl Ending {
    /// A step that simply succeeded has no outcome to tell.
    fn of(outcome: Spans) -> Self {
        Self {
            is_alarm: !outcome.is_empty(),
            words: outcome,
        }
    }
}

/// A name, an argument and a result in `room` cells. They line up in columns where they can, and else share the room.
fn arrange(
    name: Spans,
    argument: Option<Argument<'_>>,
    ending: Ending,
    name_column: usize,
    room: usize,
) -> Spans {
    let Ending {
        words: result,
        is_alarm,
    } = ending;
    let kept_for_result = if is_alarm {
        width(&result).min(room / 2)
    } else {
        0
    };
    let mut line = fitted(
        name,
        room.saturating_sub(kept_for_result).max(SHORTEST_NAME),
    );
    let Some(argument) = argument else {
        line.extend(result);
        return fitted(line, room);
    };
    let name_cells = (width(&line) + 1).max(name_column);
    line = padded(line, name_cells);
    let rest = room.saturating_sub(name_cells);
    let result_cells = if is_alarm {
        width(&result).min(rest * 3 / 5)
    } else if rest >= 2 * SHORTEST_NAME {
        width(&result).min(rest * 2 / 5)
    } else {
        0
    };
    let argument_cells = text::width(argument.text)
        .max(rest * 2 / 5)
        .min(rest - result_cells);
    line.extend(padded([argument.within(argument_cells)], argument_cells));
    if result_cells > 0 {
        line.extend(result);
    }
    fitted(line, room)
}
