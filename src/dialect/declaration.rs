//! How a dialect declares operations, as data: for gates that run elsewhere and so cannot call its `refine`.

use super::{Kind, Slot};

/// An emitter's words, each with the conventions' operation.
pub type Translations = &'static [(&'static str, &'static str)];

/// One step of a `refine` that sets the kind. A source is an attribute key, or `SPAN_NAME`.
pub enum Declaration {
    /// A call of `Reading::translate` on a part of this source.
    Translated(&'static str, Part, Translations),
    /// An undeclared span is declared by the first word of its name.
    FirstWord(Translations),
    /// A span of a kind in `over` (of any, if that is empty) that shows one sign of each group is of this `kind`.
    Fixed {
        over: &'static [Kind],
        signs: &'static [&'static [Sign]],
        kind: Kind,
    },
}

impl Declaration {
    /// The kinds that a translation may replace.
    pub const OPEN: &[Kind] = &[Kind::Undeclared, Kind::Structure];
}

#[derive(Clone, Copy)]
pub enum Part {
    Whole,
    After(&'static str),
    AfterLastDot,
    Unquoted,
}

#[derive(Clone, Copy)]
pub enum Sign {
    Has(&'static str),
    /// A source and its value, in any case.
    Is(&'static str, &'static str),
    StartsWith(&'static str, &'static str),
    /// A key that holds a JSON object, and a member of that.
    HasMember(&'static str, &'static str),
    HasFact(Slot),
    FactIs(Slot, &'static str),
    ScopeHas(&'static str),
}
