//! The words on the visible rows that come from message content, which is read back in the background.

use std::sync::Arc;

use super::memo::{Lookup, Memo};
use super::task::Waker;
use super::tree::{Position, Row, Selection, Tree};
use crate::answer::brief::{self, Brief};
use crate::answer::content::Content;
use crate::answer::steps::{self, Role};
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
    /// The user's question on a heading, or the model's words on a request.
    Words(String),
    Call(Brief, Option<LineCounts>),
    /// Tools, each with its main argument.
    Awaited(Vec<(String, String)>),
    Nothing,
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
) -> Lookup<ConversationCaption> {
    let version = conversation
        .turns
        .get_min()
        .map_or(0, |first| version_of_turn(first));
    let conversation = conversation.clone();
    let store = store.clone();
    Lookup::new(digest(conversation.key), version, move || {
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

fn row_lookup(tree: &Tree, position: Position, store: &Arc<Store>) -> Option<Lookup<RowCaption>> {
    let turn = tree.timeline.get(position.entry)?.turn.clone()?;
    let rows = tree.rows(position.entry);
    let identity = tree.identity_of(position);
    let store = store.clone();
    Some(match *rows.list.get(position.row)? {
        Row::Heading => Lookup::new(identity, version_of_turn(&turn), move || {
            words(transcript::question(&turn, &store))
        }),
        Row::InFlight => Lookup::new(identity, version_of_turn(&turn), move || {
            RowCaption::Awaited(steps::awaited(&turn, &store))
        }),
        Row::Step { index, .. } => {
            let step = rows.steps[index];
            let analysis = rows.analysis.clone()?;
            let node = steps::shown_node(&analysis, step);
            Lookup::new(identity, rows.version_of_step(index), move || {
                match step.role {
                    Role::Set { .. } => RowCaption::Nothing,
                    _ => of_span(analysis.site(node), &store).unwrap_or(RowCaption::Nothing),
                }
            })
        }
        Row::Untraced(_) => return None,
    })
}

fn words(text: Option<String>) -> RowCaption {
    match text {
        Some(text) if !text.trim().is_empty() => RowCaption::Words(for_a_row(&text)),
        _ => RowCaption::Nothing,
    }
}

/// Markdown's marks of emphasis are only noise there.
fn for_a_row(text: &str) -> String {
    clip(text.trim(), CELLS).replace("**", "")
}

fn of_span(span: NodeRef<'_>, store: &Store) -> Option<RowCaption> {
    if span.call.is_some() || span.kind == Kind::Auxiliary {
        let content = Content::of_call(span, store).ok()?;
        let counts = edit::line_counts(&content.arguments);
        return Some(RowCaption::Call(
            Brief::from_content(span, &content),
            counts,
        ));
    }
    if !span.is_request {
        return None;
    }
    let content = Content::recent(span, store).ok()?;
    if span.has_failed() {
        // The row has the type already, and many messages start with it.
        let error_type = span.shape.error_type.map_or("", |name| name.as_str());
        let error = content.error?;
        let rest = error
            .strip_prefix(error_type)
            .filter(|rest| rest.starts_with([' ', ':']));
        return Some(words(Some(
            rest.unwrap_or(&error).trim_start_matches(':').into(),
        )));
    }
    let said = content.output.last().map(|message| message.text());
    let asked: Vec<_> = content.calls().map(|(_, tool, _)| tool).collect();
    Some(match words(said) {
        RowCaption::Nothing if !asked.is_empty() => {
            words(Some(format!("asks for {}", asked.join(", "))))
        }
        caption => caption,
    })
}
