//! A span, named so that it can be kept and opened later.

use std::sync::Arc;

use serde::ser::{Serialize, SerializeStruct, Serializer};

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
        look(self.turn.analysis().site(self.node))
    }

    pub fn span_id(&self) -> SpanId {
        self.look(|site| site.span().id)
    }
}

impl Serialize for Place {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut place = serializer.serialize_struct("Place", 3)?;
        place.serialize_field("conversation", &self.conversation.to_string())?;
        place.serialize_field("trace_id", &self.turn.trace.id.to_string())?;
        place.serialize_field("span_id", &self.span_id().to_string())?;
        place.end()
    }
}
