//! The builder with evictions at chosen moments, which a real limit on memory would not give.

use std::sync::Arc;

use serde_json::json;
use tempfile::NamedTempFile;

use super::account::FileRole;
use super::builder::Builder;
use super::feed::{Feed, FeedStep, Manner};
use super::parse::Parser;
use super::{Options, Phase, Snapshot};
use crate::base::intern::Name;
use crate::base::now;
use crate::conversation::ConversationKey;
use crate::dialect::Extractor;
use crate::ingest::source::{Follower, Store};

/// With this limit, only the last few evicted spans are remembered.
const TINY_LIMIT: u64 = 4096;

struct Rig {
    store: Arc<Store>,
    parser: Parser,
    builder: Builder,
}

impl Rig {
    fn new() -> Self {
        let options = Options::new(["unused"]);
        let store = Arc::new(Store::default());
        Self {
            parser: Parser::new(Extractor::new(options.vocabulary.clone()), &options),
            builder: Builder::new(&options, store.clone(), Some(TINY_LIMIT)),
            store,
        }
    }

    /// Reads the text as a new file.
    fn read(&mut self, text: &str) -> Snapshot {
        let file = NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        let mut follower = Follower::new(&[file.path().into()], self.store.clone(), None);
        let manner = Manner {
            is_following: false,
            keeps_records: false,
        };
        let mut feed = Feed::new(
            follower.scan(false).streams.remove(0),
            FileRole::Named,
            manner,
        );
        while let FeedStep::Parse(job) = feed.step(&self.store) {
            let (batch, extent) = self.parser.parse(&job, &self.store);
            self.builder.add_spans(batch, extent, now());
        }
        self.builder.catch_up(now(), false);
        self.builder.snapshot(Phase::Following)
    }

    fn evict(&mut self, spans: usize) -> Snapshot {
        self.builder.evict(spans, now());
        self.builder.snapshot(Phase::Following)
    }
}

/// A request of 100 input tokens.
fn request(conversation: u64, trace: u64, span: u64) -> String {
    let record = json!({
        "trace_id": format!("{trace:032x}"),
        "span_id": format!("{span:016x}"),
        "name": "chat",
        "start_time": 1_700_000_000 + 10 * trace,
        "duration_ms": 5,
        "gen_ai.operation.name": "chat",
        "gen_ai.conversation.id": format!("c{conversation}"),
        "gen_ai.usage.input_tokens": 100,
        "gen_ai.usage.output_tokens": 10,
    });
    format!("{record}\n")
}

fn conversations(count: u64) -> String {
    (1..=count)
        .map(|number| request(number, number, 1))
        .collect()
}

fn key(conversation: u64) -> ConversationKey {
    ConversationKey::Named(Name::new(&format!("c{conversation}")))
}

#[test]
fn the_oldest_conversations_go_and_stay_in_the_totals() {
    let mut rig = Rig::new();
    let before = rig.read(&conversations(100));
    let after = rig.evict(60);
    assert_eq!(after.evicted.conversations, 60);
    assert!(after.get(key(60)).is_none() && after.get(key(61)).is_some());
    assert_eq!(
        (after.tally, after.advisory),
        (before.tally, before.advisory)
    );
}

#[test]
fn an_evicted_conversation_that_goes_on_is_still_one() {
    let mut rig = Rig::new();
    rig.read(&conversations(100));
    rig.evict(60);
    let snapshot = rig.read(&request(1, 101, 1));
    assert_eq!((snapshot.advisory, snapshot.tally.turns), (100, 101));
    assert!(snapshot.lacks_early_turns(key(1)));
}

#[test]
fn a_conversation_that_never_ends_gives_up_its_oldest_turns() {
    let mut rig = Rig::new();
    rig.read(
        &(1..=100)
            .map(|trace| request(1, trace, 1))
            .collect::<String>(),
    );
    let snapshot = rig.evict(60);
    assert_eq!(snapshot.get(key(1)).unwrap().turns.len(), 40);
    assert_eq!(
        (snapshot.advisory, snapshot.tally.input_tokens),
        (1, 100 * 100)
    );
}

#[test]
fn a_backup_adds_nothing_however_long_ago_its_spans_were_evicted() {
    let mut rig = Rig::new();
    let before = rig.read(&conversations(100));
    rig.evict(60);
    assert_eq!(rig.read(&conversations(100)).tally, before.tally);
}

#[test]
fn of_an_evicted_trace_only_new_spans_count_and_they_mark_the_total() {
    let mut rig = Rig::new();
    rig.read(&conversations(100));
    rig.evict(60);
    let resent = rig.read(&request(60, 60, 1)).tally;
    assert_eq!(
        (resent.input_tokens, resent.is_lower_bound()),
        (100 * 100, false)
    );
    let grown = rig.read(&(request(60, 60, 2) + &request(60, 60, 1))).tally;
    assert_eq!(
        (grown.input_tokens, grown.is_lower_bound()),
        (101 * 100, true)
    );
}
