//! A conversation's turns in the order in which they are shown, with their numbers and their gaps.

use std::fmt;
use std::sync::Arc;

use super::{Conversation, LoggedCall, Mode, Turn};
use crate::dialect::Ordinal;
use crate::trace::Anchor;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    Explicit(u32),
    /// Worked out from start times.
    Inferred(u32),
}

impl Number {
    pub fn explicit(self) -> Option<u32> {
        if let Self::Explicit(ordinal) = self {
            Some(ordinal)
        } else {
            None
        }
    }

    pub fn value(self) -> u32 {
        let (Self::Explicit(value) | Self::Inferred(value)) = self;
        value
    }
}

impl fmt::Display for Number {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&match self {
            Self::Explicit(value) => value.to_string(),
            Self::Inferred(value) => format!("~{value}"),
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    Traced,
    /// More spans of the turn before, in another trace: the runtime's log says that they are one turn.
    Continued,
    NotInLog,
    NotTraced,
    /// So many ordinals are skipped here. They are drawn, and never counted.
    Missing(u32),
}

impl Presence {
    /// Which side alone has the turn.
    pub fn only_in(self) -> Option<&'static str> {
        match self {
            Self::NotInLog => Some("spans"),
            Self::NotTraced => Some("log"),
            _ => None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub number: Number,
    pub presence: Presence,
    pub turn: Option<Arc<Turn>>,
    /// Calls that only the runtime's log has.
    pub untraced_calls: Vec<LoggedCall>,
}

impl Entry {
    pub(super) fn new(number: Number, presence: Presence, turn: Option<&Arc<Turn>>) -> Self {
        Self {
            number,
            presence,
            turn: turn.cloned(),
            untraced_calls: Vec::new(),
        }
    }

    /// Whether this is the turn that a user means by a number. A gap is none.
    pub fn has_number(&self, number: u32) -> bool {
        self.number.value() == number && !matches!(self.presence, Presence::Missing(_))
    }

    /// Otherwise it is a trace with no model, tool or agent work.
    pub fn is_turn(&self) -> bool {
        self.turn
            .as_ref()
            .is_none_or(|turn| turn.anchor != Anchor::Nothing)
    }
}

/// The turns that count, each as the entries that it is made of.
pub fn whole_turns(timeline: &[Entry]) -> impl Iterator<Item = &[Entry]> {
    timeline
        .chunk_by(|_, next| next.presence == Presence::Continued)
        .filter(|parts| !matches!(parts[0].presence, Presence::Missing(_)))
}

impl Conversation {
    pub fn timeline(&self) -> Vec<Entry> {
        match &self.reconciliation {
            Some(log) if self.mode() == Mode::Advisory && !log.timeline.is_empty() => {
                log.timeline.clone()
            }
            _ => self.traced_timeline(),
        }
    }

    /// Ordinals order the turns, and the unnumbered ones go between them by time.
    pub(super) fn traced_timeline(&self) -> Vec<Entry> {
        let (mut numbered, unnumbered): (Vec<_>, Vec<_>) =
            self.turns.iter().partition(|turn| turn.ordinal.is_some());
        numbered.sort_by_key(|turn| turn.ordinal);
        let mut next = match numbered.first() {
            Some(first) => {
                let earlier = unnumbered.partition_point(|turn| turn < first);
                first
                    .ordinal
                    .map_or(0, Ordinal::get)
                    .saturating_sub(earlier as u32)
            }
            None => 1,
        };
        let mut entries = Vec::with_capacity(self.turns.len());
        let mut add = |turn: &Arc<Turn>| {
            let number = match turn.ordinal {
                Some(ordinal) => Number::Explicit(ordinal.get()),
                None => Number::Inferred(next),
            };
            if number.value() > next {
                let missing = Presence::Missing(number.value() - next);
                entries.push(Entry::new(Number::Explicit(next), missing, None));
            }
            entries.push(Entry::new(number, Presence::Traced, Some(turn)));
            next = number.value().saturating_add(1);
        };
        let mut unnumbered = unnumbered.into_iter().peekable();
        for turn in numbered {
            while let Some(earlier) = unnumbered.next_if(|earlier| *earlier < turn) {
                add(earlier);
            }
            add(turn);
        }
        for turn in unnumbered {
            add(turn);
        }
        entries
    }
}
