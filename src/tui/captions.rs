//! The words on the visible rows that come from message content, which is read back in the background.

use std::sync::Arc;

use super::memo::{Memo, RowLookup};
use super::task::Waker;
use super::tree::{Position, Row, Selection, Tree};
use crate::answer::brief::{self, Brief};
use crate::answer::content::Content;
use crate::answer::steps::{self, StepError, StepRole};
use crate::answer::transcript;
use crate::base::digest;
use crate::base::text::clip;
use crate::conversation::{Conversation, ConversationKey, Turn};
use crate::dialect::Kind;
use crate::ingest::source::Store;
use crate::render::text::edit::{self, LineCounts};
use crate::trace::NodeRef;

/// No row is wider.
const CELLS: usize = 300;

#[derive(Default)]
pub struct ConversationCaption {
    pub question: Option<String>,
    /// Its user, or else its project.
    pub owner: Option<String>,
}

pub enum RowCaption {
    /// On a heading.
    Question(String),
    Step(StepCaption),
    /// Tools, each with its main argument.
    Awaited(Vec<(String, String)>),
    Nothing,
}

pub struct StepCaption {
    /// What a call was asked, or what a model said.
    pub argument: String,
    pub result: Option<StepResult>,
}

impl StepCaption {
    fn of_result(result: StepResult) -> Self {
        Self {
            argument: String::new(),
            result: Some(result),
        }
    }
}

pub enum StepResult {
    Failed(StepError),
    /// The request asks again for output that failed validation, with this complaint.
    Retried(String),
    Edited(LineCounts),
    Returned(String),
}

pub struct Captions {
    conversations: Memo<ConversationCaption>,
    rows: Memo<RowCaption>,
}

impl Captions {
    pub fn new(waker: &Waker) -> Self {
        Self {
            conversations: Memo::new(waker),
            rows: Memo::new(waker),
        }
    }

    pub fn of_conversation(&self, key: ConversationKey) -> Option<&ConversationCaption> {
        self.conversations.get(digest(key))
    }

    pub fn of_row(&self, tree: &Tree, position: Position) -> Option<&RowCaption> {
        self.rows.get(tree.identity_of(position))
    }

    pub fn is_busy(&self) -> bool {
        self.conversations.is_busy() || self.rows.is_busy()
    }

    /// The most urgent first.
    pub fn ask_for_conversations<'c>(
        &mut self,
        conversations: impl Iterator<Item = &'c Arc<Conversation>>,
        store: &Arc<Store>,
    ) {
        let lookups = conversations.map(|one| conversation_lookup(one, store));
        self.conversations.poll();
        self.conversations.ask(lookups.collect());
    }

    /// Those in the window of the tree, if one is on the screen.
    pub fn ask_for_rows(&mut self, tree: Option<&Tree>, store: &Arc<Store>) {
        let mut lookups = Vec::new();
        if let Some(tree) = tree {
            let visible = tree.window.rows.iter();
            lookups.extend(visible.filter_map(|position| row_lookup(tree, *position, store)));
        }
        self.rows.poll();
        self.rows.ask(lookups);
    }
}

/// Changes when a turn gains a span or a log record.
pub fn version_of_turn(turn: &Turn) -> u64 {
    digest((
        Selection::of_turn(turn),
        turn.size(),
        turn.trace.log_count(),
        turn.is_running,
    ))
}

fn conversation_lookup(
    conversation: &Arc<Conversation>,
    store: &Arc<Store>,
) -> RowLookup<ConversationCaption> {
    let version = conversation
        .turns
        .get_min()
        .map_or(0, |first| version_of_turn(first));
    let conversation = conversation.clone();
    let store = store.clone();
    RowLookup::new(digest(conversation.key), version, move || {
        if conversation.key == ConversationKey::Other {
            return ConversationCaption::default();
        }
        ConversationCaption {
            question: brief::question(&conversation, &store)
                .as_deref()
                .map(for_a_row),
            owner: steps::owner(&conversation, &store),
        }
    })
}

fn row_lookup(
    tree: &Tree,
    position: Position,
    store: &Arc<Store>,
) -> Option<RowLookup<RowCaption>> {
    let turn = tree.timeline.get(position.entry)?.turn.clone()?;
    let rows = tree.rows(position.entry);
    let identity = tree.identity_of(position);
    let store = store.clone();
    Some(match *rows.list.get(position.row)? {
        Row::Heading => {
            RowLookup::new(
                identity,
                version_of_turn(&turn),
                move || match transcript::question(&turn, &store) {
                    Some(text) if !text.trim().is_empty() => RowCaption::Question(for_a_row(&text)),
                    _ => RowCaption::Nothing,
                },
            )
        }
        Row::InFlight => RowLookup::new(identity, version_of_turn(&turn), move || {
            RowCaption::Awaited(steps::awaited(&turn, &store))
        }),
        Row::Step { index, .. } => {
            let step = rows.steps[index];
            let analysis = rows.analysis.clone()?;
            let node = steps::shown_node(&analysis, step);
            RowLookup::new(identity, rows.version_of_step(index), move || {
                match step.role {
                    StepRole::Set { .. } => RowCaption::Nothing,
                    _ => of_span(analysis.node(node), &store)
                        .map_or(RowCaption::Nothing, RowCaption::Step),
                }
            })
        }
        Row::Untraced(_) => return None,
    })
}

/// Markdown's marks of emphasis are only noise there.
fn for_a_row(text: &str) -> String {
    clip(text.trim(), CELLS).replace("**", "")
}

fn of_span(span: NodeRef<'_>, store: &Store) -> Option<StepCaption> {
    if span.call.is_some() || span.kind == Kind::Auxiliary {
        return Some(of_call(span, &Content::of_call(span, store).ok()?));
    }
    if !span.is_request && !span.has_failed() {
        return None;
    }
    let content = Content::recent(span, store).ok()?;
    if span.has_failed() {
        let fault = StepError::of(span, &Brief::from_content(span, &content))?;
        return Some(StepCaption::of_result(StepResult::Failed(fault)));
    }
    // The row above has much the same answer, so the complaint gets all the room.
    Some(match steps::rejection(span, store) {
        Some(complaint) => StepCaption::of_result(StepResult::Retried(complaint)),
        None => StepCaption {
            argument: for_a_row(&steps::response(&content).unwrap_or_default()),
            result: None,
        },
    })
}

fn of_call(span: NodeRef<'_>, content: &Content) -> StepCaption {
    let brief = Brief::from_content(span, content);
    let result = match (
        StepError::of(span, &brief),
        edit::line_counts(&content.arguments),
    ) {
        (Some(fault), _) => Some(StepResult::Failed(fault)),
        (None, Some(lines)) => Some(StepResult::Edited(lines)),
        (None, None) if brief.result.is_empty() => None,
        (None, None) => Some(StepResult::Returned(brief.result)),
    };
    StepCaption {
        argument: brief.argument,
        result,
    }
}
