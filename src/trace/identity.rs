//! What spans say of the turn that they belong to: a conversation id and an ordinal.

use super::Node;
use crate::base::intern::Name;
use crate::dialect::{EmitterFacts, Flags, Ordinal};

/// Where a conversation id was found, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum IdSource {
    /// Under the key that the user named, wherever it stands.
    Chosen,
    Conversation,
    Session,
    Resource,
    /// On a sub-agent or inside a tool, where it may be one of their own.
    Nested,
}

/// An id that may be the turn's.
#[derive(Clone, Copy, Debug)]
pub(super) struct IdCandidate {
    pub source: IdSource,
    pub name: Name,
}

impl IdCandidate {
    pub fn on(node: &Node) -> Option<Self> {
        let name = node.conversation?;
        let source = if node.class.is(Flags::CHOSEN_ID) {
            IdSource::Chosen
        } else if node.class.is(Flags::SESSION_ID) {
            IdSource::Session
        } else {
            IdSource::Conversation
        };
        Some(Self { source, name })
    }

    pub fn on_resource(emitter: &EmitterFacts) -> Option<Self> {
        let name = emitter.conversation?;
        let source = if emitter.is_conversation_chosen {
            IdSource::Chosen
        } else {
            IdSource::Resource
        };
        Some(Self { source, name })
    }

    /// The same id, found on a sub-agent or inside a tool.
    pub fn nested(self) -> Self {
        match self.source {
            IdSource::Chosen => self,
            _ => Self {
                source: IdSource::Nested,
                ..self
            },
        }
    }

    /// Of two as good, the first.
    pub fn better(first: Option<Self>, second: Option<Self>) -> Option<Self> {
        first.into_iter().chain(second).min_by_key(|id| id.source)
    }
}

/// The turn that a span says it belongs to. Each id is compared only with its like, since a session
/// need not equal the conversation id beside it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct TurnIdentity {
    pub chosen: Option<Name>,
    pub conversation: Option<Name>,
    pub session: Option<Name>,
    pub ordinal: Option<Ordinal>,
}

impl TurnIdentity {
    pub fn new(id: Option<IdCandidate>, ordinal: Option<Ordinal>) -> Self {
        let from = |source| id.filter(|id| id.source == source).map(|id| id.name);
        Self {
            chosen: from(IdSource::Chosen),
            conversation: from(IdSource::Conversation),
            session: from(IdSource::Session),
            ordinal,
        }
    }

    pub fn of(node: &Node) -> Self {
        Self::new(IdCandidate::on(node), node.ordinal)
    }

    pub fn or(self, other: Self) -> Self {
        Self {
            chosen: self.chosen.or(other.chosen),
            conversation: self.conversation.or(other.conversation),
            session: self.session.or(other.session),
            ordinal: self.ordinal.or(other.ordinal),
        }
    }

    /// Whether nothing that both state differs.
    pub fn agrees_with(self, other: Self) -> bool {
        self.or(other) == other.or(self)
    }
}
