//! The rows that a turn gives, and their cells.

use std::sync::Arc;

use anyhow::{Context, ensure};

use super::columns::{
    CALL, COUNTS, EXCHANGE, EXPLANATION, POSITION, SCORE, SCORED_SPAN, SPAN, TOKENS, TURN,
    TurnPosition,
};
use super::{Cell, CellType, Column, Export, Table};
use crate::answer::keys::{KeyValue, Lookup, TurnLookup};
use crate::answer::scores::{self, Score};
use crate::answer::{CallAnswer, Exchange, WholeTurn};
use crate::conversation::{Prices, Turn};
use crate::dialect::Kind;
use crate::engine::Snapshot;
use crate::ingest::source::{Gone, Store};
use crate::trace::NodeId;

/// What a row is about. It holds no content but a score's explanation, so a long turn's may all be listed at once.
pub enum ExportRow<'t> {
    Span(&'t Arc<Turn>, NodeId),
    Call(CallAnswer),
    Turn,
    Score(&'t Arc<Turn>, NodeId, Score),
}

impl Export {
    pub fn columns(&self) -> anyhow::Result<Vec<Column>> {
        let mut columns = POSITION.columns();
        columns.extend(match self.table {
            Table::Spans => [SPAN.columns(), TOKENS.columns()].concat(),
            Table::Calls => CALL.columns(),
            Table::Turns => [TURN.columns(), COUNTS.columns(), TOKENS.columns()].concat(),
            Table::Scores => [SCORED_SPAN.columns(), SCORE.columns()].concat(),
        });
        if self.disclosure.has_content() {
            columns.extend(match self.table {
                Table::Scores => EXPLANATION.columns(),
                _ => EXCHANGE.columns(),
            });
        }
        for key in &self.extra_columns {
            let name = key.to_string();
            let is_new = columns.iter().all(|column| column.name != name);
            ensure!(is_new, "--column: the table has a column `{name}` already");
            let cell_type = match key.evaluation() {
                Some(_) => CellType::Real,
                None => CellType::Text,
            };
            columns.push(Column { name, cell_type });
        }
        Ok(columns)
    }
}

/// Makes the rows of one export.
pub struct RowMaker<'e> {
    export: &'e Export,
    prices: &'e Prices,
    store: &'e Store,
    lookup: Lookup,
}

impl<'e> RowMaker<'e> {
    pub fn new(export: &'e Export, snapshot: &'e Snapshot, prices: &'e Prices) -> Self {
        Self {
            export,
            prices,
            store: &snapshot.store,
            lookup: Lookup::new(&export.extra_columns, snapshot, export.disclosure),
        }
    }

    pub fn of_turn<'t>(&self, turn: &'t WholeTurn) -> anyhow::Result<Vec<ExportRow<'t>>> {
        let mut rows = Vec::new();
        match self.export.table {
            Table::Spans => {
                for part in turn.parts() {
                    let analysis = part.analysis();
                    let spans = analysis.members(part.index);
                    let present = spans.filter(|span| span.kind != Kind::Missing);
                    rows.extend(present.map(|span| ExportRow::Span(part, span.id)));
                }
            }
            Table::Calls => {
                let calls = turn.calls(self.export.disclosure);
                rows.extend(calls.map(ExportRow::Call));
            }
            Table::Turns if turn.is_turn() => rows.push(ExportRow::Turn),
            Table::Turns => {}
            Table::Scores => {
                for part in turn.parts() {
                    let scores = scores::of_turn(part, self.store).with_context(|| failed(turn))?;
                    for (node, score) in scores {
                        rows.push(ExportRow::Score(
                            part,
                            node,
                            score.disclosed(self.export.disclosure),
                        ));
                    }
                }
            }
        }
        Ok(rows)
    }

    /// For the extra columns of a turn's rows.
    pub fn values<'t>(&'t self, turn: &'t WholeTurn) -> TurnLookup<'t> {
        self.lookup.in_turn(turn)
    }

    /// Appends the cells of some of a turn's rows, one row after another.
    pub fn append(
        &self,
        turn: &WholeTurn,
        rows: &[ExportRow<'_>],
        values: &mut TurnLookup<'_>,
        cells: &mut Vec<Cell>,
    ) -> anyhow::Result<()> {
        let conversation = turn.conversation();
        let position = match self.export.disclosure.conversation_id(conversation.key) {
            None => TurnPosition::default(),
            id => TurnPosition {
                conversation: id,
                mode: Some(conversation.mode().name()),
                number: Some(turn.number()),
            },
        };
        for row in rows {
            POSITION.append(&position, cells);
            self.append_own(turn, row, cells);
            if self.export.disclosure.has_content() {
                self.append_content(turn, row, cells)
                    .with_context(|| failed(turn))?;
            }
            self.append_extra(row, values, cells)
                .with_context(|| failed(turn))?;
        }
        Ok(())
    }

    fn append_own(&self, turn: &WholeTurn, row: &ExportRow<'_>, cells: &mut Vec<Cell>) {
        match row {
            ExportRow::Span(part, node) => {
                let span = turn.span(part, part.analysis().node(*node), self.prices);
                let span = span.disclosed(self.export.disclosure);
                SPAN.append(&span, cells);
                TOKENS.append(&span.totals, cells);
            }
            ExportRow::Call(call) => CALL.append(call, cells),
            ExportRow::Turn => {
                let totals = turn.totals();
                TURN.append(turn, cells);
                COUNTS.append(&totals, cells);
                TOKENS.append(&totals, cells);
            }
            ExportRow::Score(part, node, score) => {
                let span_id = part.analysis().node(*node).span().id;
                SCORED_SPAN.append(&(part.trace.id, span_id), cells);
                SCORE.append(score, cells);
            }
        }
    }

    fn append_content(
        &self,
        turn: &WholeTurn,
        row: &ExportRow<'_>,
        cells: &mut Vec<Cell>,
    ) -> Result<(), Gone> {
        let exchange = match row {
            ExportRow::Span(part, node) => {
                Exchange::of_span(part.analysis().node(*node), self.store)?
            }
            ExportRow::Call(call) => Exchange::of_call(call, self.store)?,
            ExportRow::Turn => Exchange::of_turn(turn, self.store)?,
            ExportRow::Score(_, _, score) => {
                EXPLANATION.append(score, cells);
                return Ok(());
            }
        };
        EXCHANGE.append(&exchange, cells);
        Ok(())
    }

    fn append_extra(
        &self,
        row: &ExportRow<'_>,
        values: &mut TurnLookup<'_>,
        cells: &mut Vec<Cell>,
    ) -> Result<(), Gone> {
        for (position, key) in self.export.extra_columns.iter().enumerate() {
            cells.push(match key.evaluation() {
                Some(name) => values.score(name)?.map_or(Cell::Null, Cell::Real),
                None => value_of(row, position, values)?.map_or(Cell::Null, Cell::Text),
            });
        }
        Ok(())
    }
}

fn value_of(
    row: &ExportRow<'_>,
    position: usize,
    values: &mut TurnLookup<'_>,
) -> Result<KeyValue, Gone> {
    match row {
        ExportRow::Span(part, node) | ExportRow::Score(part, node, _) => {
            values.of_span(position, part.analysis().node(*node))
        }
        ExportRow::Call(call) => values.of_call(position, call),
        ExportRow::Turn => values.of_turn(position),
    }
}

fn failed(turn: &WholeTurn) -> String {
    format!(
        "cannot export a span of trace {}",
        turn.trace_id().unwrap_or_default()
    )
}
