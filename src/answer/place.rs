//! A span, named so that it can be kept and opened later.

use std::sync::Arc;

use crate::conversation::{ConversationKey, Turn};
use crate::ingest::format::SpanId;
use crate::trace::{NodeId, NodeRef};

#[derive(Clone, Debug)]
pub struct Place {
    pub conversation: ConversationKey,
    pub turn: Arc<Turn>,
    pub node: NodeId,
}

impl Place {
    pub fn new(turn: &Arc<Turn>, node: NodeId) -> Self {
        Self {
            conversation: turn.conversation,
            turn: turn.clone(),
            node,
        }
    }

    /// Looks at the span within its trace's analysis, which is made again for that.
    pub fn look<T>(&self, look: impl FnOnce(NodeRef<'_>) -> T) -> T {
        look(self.turn.analysis().node(self.node))
    }

    pub fn span_id(&self) -> SpanId {
        self.look(|node| node.span().id)
    }
}
