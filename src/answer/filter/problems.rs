//! Where triage found problems, for the `problem:` term.

use foldhash::HashSet;

use crate::answer::triage::{Problem, ProblemKind};
use crate::conversation::ConversationKey;
use crate::ingest::format::{SpanId, TraceId};
use crate::trace::NodeRef;

#[derive(Debug, Default)]
pub struct Occurrences {
    conversations: HashSet<(ProblemKind, ConversationKey)>,
    spans: HashSet<(ProblemKind, TraceId, SpanId)>,
}

impl Occurrences {
    pub fn add(&mut self, problem: &Problem) {
        for place in &problem.occurrences {
            self.conversations
                .insert((problem.kind, place.conversation));
            self.spans
                .insert((problem.kind, place.turn.trace.id, place.span_id()));
        }
    }

    pub fn has_conversation(&self, kind: ProblemKind, conversation: ConversationKey) -> bool {
        self.conversations.contains(&(kind, conversation))
    }

    pub fn has_span(&self, kind: ProblemKind, node: NodeRef<'_>) -> bool {
        self.spans
            .contains(&(kind, node.analysis.trace.id, node.span().id))
    }
}
