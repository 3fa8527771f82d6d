//! A conversation's turns, each as a log of its steps. The timeline is the same, with the room given to the bars.

use ratatui::buffer::Buffer;
use ratatui::text::Span;

use super::bars::Scale;
use super::frame::{cursor, fitted, padded, put, width};
use super::step_text::{Alignment, StepText};
use super::timeline;
use crate::answer::steps::{self, Label, Step, StepRole};
use crate::base::text::clip;
use crate::base::units::{local_time, money, plural};
use crate::base::{Nanos, elapsed};
use crate::conversation::{Entry, Turn};
use crate::dialect::Kind;
use crate::render::text::style::{
    BAD, FAINT, GOOD, MODEL, PLAIN, TOOL, WARNING, faint, plain, strong, styled,
};
use crate::render::text::{Spans, words};
use crate::rules::Severity;
use crate::trace::{Anchor, Bucket, NodeRef};
use crate::tui::App;
use crate::tui::arrangement::Pane;
use crate::tui::captions::{RowCaption, StepCaption, StepResult};
use crate::tui::tree::{LONG_TURN, Medium, Position, Row, Rows, Tree};
use crate::tui::views::View;

/// The widths of a row's parts. A part with no room has 0.
#[derive(Clone, Copy, Default)]
struct ColumnWidths {
    /// All that is left of the bar.
    text: usize,
    bar: usize,
    time: usize,
    tokens: usize,
    cached: usize,
    cost: usize,
}

impl ColumnWidths {
    fn of_log(cells: usize) -> Self {
        let from = |needed: usize, own: usize| if cells >= needed { own } else { 0 };
        let mut columns = Self {
            text: 0,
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
struct RowFigures {
    time: Nanos,
    tokens: Span<'static>,
    cached: String,
    cost: String,
}

impl RowFigures {
    fn spans(&self, columns: ColumnWidths) -> Spans {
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
    columns: ColumnWidths,
    is_timeline: bool,
    /// The steps have no figures, and a request has no name unless its model changes.
    is_narrow: bool,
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
            ColumnWidths::of_timeline(cells)
        } else {
            ColumnWidths::of_log(cells)
        },
        is_timeline,
        is_narrow: app.layout.medium(app.arrangement.view) == Medium::NarrowLog,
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
    let visible = &tree.window.rows;
    let texts: Vec<_> = visible
        .iter()
        .map(|position| painter.step_text(*position))
        .collect();
    let alignment = (!is_timeline && !painter.is_narrow).then(|| {
        let texts: Vec<_> = texts.iter().flatten().collect();
        Alignment::of(&texts, painter.columns.text.saturating_sub(1))
    });
    for ((line, position), text) in area.rows().zip(visible).zip(&texts) {
        let row = match text {
            Some(text) => painter.step(*position, text, alignment),
            None => painter.other_row(*position),
        };
        put(buffer, line, row, Vec::new());
        if *position == tree.cursor {
            cursor(buffer, line, app.has_keys(Pane::Main));
        }
    }
}

impl<'a> Painter<'a> {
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

    /// One that is no step.
    fn other_row(&self, position: Position) -> Spans {
        let entry = &self.tree.timeline[position.entry];
        let rows = self.tree.rows(position.entry);
        let caption = self.app.captions.of_row(self.tree, position);
        let indent = plain(" ".repeat(number_cells(&rows) + 1));
        match rows.list[position.row] {
            Row::InFlight => match caption {
                Some(RowCaption::Awaited(tools)) => {
                    [vec![indent], words::in_flight(tools)].concat()
                }
                _ => [vec![indent], words::in_flight(&[])].concat(),
            },
            Row::Untraced(at) => {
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
        let head = analysis.node(analysis.turns[turn.index as usize].head);
        if head.has_failed() && head.call.is_none() && !head.is_request {
            left.push(styled("✗ failed ", BAD));
        }

        let started = faint(format!("  {}", local_time(turn.start, "%T")));
        match (caption, turn.anchor) {
            (Some(RowCaption::Question(question)), _) => left.push(strong(question)),
            (_, Anchor::Agent | Anchor::Nothing) => {
                left.extend([strong(head.class.label()), started])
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
        let figures = RowFigures {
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

    /// `None` if the row is no step.
    fn step_text(&self, position: Position) -> Option<StepText<'a>> {
        let rows = self.tree.rows(position.entry);
        let row = StepRow::at(&rows, position.row)?;
        let turn = self.tree.timeline[position.entry].turn.as_ref()?;
        let caption = match self.app.captions.of_row(self.tree, position) {
            Some(RowCaption::Step(caption)) => Some(caption),
            _ => None,
        };
        let (mut name, outcome) = words::step(row.step, row.span);
        let mut text = StepText {
            is_alarm: !outcome.is_empty(),
            result: outcome,
            argument_style: if row.span.is_request { FAINT } else { PLAIN },
            ..StepText::default()
        };
        if let Some(caption) = caption {
            self.add_caption(&mut text, &row, caption);
        }
        let opens_call = matches!(
            row.step.role,
            StepRole::Span | StepRole::Call | StepRole::Attempt(2..)
        );
        if opens_call && self.tree.conversation.is_unlogged(turn, row.span.id) {
            text.result.insert(0, styled(" ⚠ not in the log", WARNING));
            text.is_alarm = true;
        }

        let result = caption.and_then(|caption| caption.result.as_ref());
        let is_retry = matches!(result, Some(StepResult::Retried(_)));
        let has_words = row.span.is_request && (is_retry || !text.argument.is_empty());
        if self.is_narrow && has_words && !steps::changes_model(row.span) {
            name = vec![styled("←", MODEL)];
            text.argument_style = PLAIN;
        }
        let number = row
            .label
            .number
            .map(|number| number.to_string())
            .unwrap_or_default();
        text.name = vec![
            faint(format!("{number:>cells$} ", cells = number_cells(&rows))),
            words::margin(row.step, true),
        ];
        text.name.extend(name);
        if row.is_folded {
            text.name.push(faint(" ▸"));
        }
        Some(text)
    }

    /// Adds what a step's content says to what its span does.
    fn add_caption(&self, text: &mut StepText<'a>, row: &StepRow<'_>, caption: &'a StepCaption) {
        let is_attempt = matches!(row.step.role, StepRole::Attempt(_));
        if !(is_attempt || self.is_timeline && row.span.is_request) {
            text.argument = &caption.argument;
        }
        match &caption.result {
            Some(StepResult::Failed(fault)) => {
                text.result = words::failure(row.step, row.span, fault);
                text.remark = fault.kind.as_deref();
                text.is_alarm = true;
            }
            Some(StepResult::Retried(complaint)) => {
                text.result.push(styled(format!(" ↻ {complaint}"), WARNING));
                text.is_alarm = true;
            }
            _ if self.is_timeline => {}
            Some(StepResult::Edited(lines)) => {
                text.result.push(styled(format!(" +{}", lines.added), GOOD));
                text.result
                    .push(styled(format!(" −{}", lines.removed), BAD));
            }
            Some(StepResult::Returned(result)) => text.result.push(faint(format!(" → {result}"))),
            None => {}
        }
    }

    fn step(&self, position: Position, text: &StepText<'_>, alignment: Option<Alignment>) -> Spans {
        let columns = self.columns;
        if self.is_narrow {
            return text.within(columns.text + columns.time, alignment);
        }
        let rows = self.tree.rows(position.entry);
        let turn = &self.tree.timeline[position.entry].turn;
        let (Some(row), Some(turn)) = (StepRow::at(&rows, position.row), turn) else {
            return Spans::new();
        };
        // In a long turn, a small bar would be a dot.
        let has_bar = columns.bar > 0 && (self.is_timeline || rows.steps.len() <= LONG_TURN);
        let room = if has_bar {
            columns.text
        } else {
            columns.text + columns.bar
        };
        let mut line = padded(text.within(room.saturating_sub(1), alignment), room);
        if has_bar {
            let timing = self.is_timeline.then(|| rows.timing(turn));
            let bars = timeline::bars(row.step, row.span, timing);
            line.extend(self.scale(position.entry, turn).draw(&bars));
        }
        line.extend(self.figures(&row).spans(columns));
        line
    }

    /// Tokens that are not counted stand in brackets.
    fn figures(&self, row: &StepRow<'_>) -> RowFigures {
        let span = row.span;
        let mut figures = RowFigures {
            tokens: faint(row.label.added_tokens.map(words::added).unwrap_or_default()),
            ..RowFigures::default()
        };
        match (row.step.role, span.tool_call()) {
            (StepRole::Set { .. }, _) => return figures,
            (StepRole::Call, Some(call)) => {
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
}

impl<'a> StepRow<'a> {
    fn at(rows: &'a Rows, row: usize) -> Option<Self> {
        let Row::Step { index, is_folded } = *rows.list.get(row)? else {
            return None;
        };
        Some(Self {
            step: rows.steps[index],
            label: rows.labels[index],
            is_folded,
            span: rows.span(row)?,
        })
    }
}
