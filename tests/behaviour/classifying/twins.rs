//! Each request counts once, wherever a second instrumentation puts its record.

use fastrand::Rng;
use serde_json::json;
use tracetail::{Engine, Options, Snapshot};

use crate::support::spans::{Span, lines};
use crate::support::{Folder, data, load, wait_for};

#[derive(Debug, Default, PartialEq)]
struct Bill {
    turns: u32,
    requests: u32,
    failures: u32,
    input_tokens: u64,
}

impl Bill {
    fn of(snapshot: &Snapshot) -> Self {
        let tally = &snapshot.tally;
        Self {
            turns: tally.turns,
            requests: tally.llm_calls,
            failures: tally.failures,
            input_tokens: tally.input_tokens,
        }
    }
}

/// An agent that samples each prompt several times at once, with equal usage.
struct Sampler {
    rng: Rng,
    spans: Vec<Span>,
    bill: Bill,
}

impl Sampler {
    fn turn(&mut self, trace: u64) {
        let start = trace * 5000;
        for round in 0..3 {
            let input = 100 * (round + 1);
            let has_failed = self.rng.u8(..5) == 0;
            for _ in 0..self.rng.u8(1..4) {
                self.request(trace, start + round * 500, (!has_failed).then_some(input));
            }
        }
        let agent = Span::new(trace, 1, 0, "invoke_agent", [start, start + 2000]);
        self.spans.push(agent.with("gen_ai.conversation.id", "c1"));
        self.bill.turns += 1;
    }

    /// With no `input`, it fails.
    fn request(&mut self, trace: u64, start: u64, input: Option<u64>) {
        let id = 10 + 2 * u64::from(self.bill.requests);
        let record = |span: Span, scope: &str| {
            let span = span
                .with("instrumentation_scope", json!({"name": scope}))
                .with("gen_ai.request.model", "gpt-4o");
            match input {
                Some(input) => span.tokens(input, 10),
                None => span.with("error.type", "529"),
            }
        };
        let own = Span::new(trace, id, 1, "chat", [start, start + 400]);
        self.spans.push(record(own, "framework"));

        let during = [start + 1, start + 399];
        let twin = match self.rng.u8(..5) {
            0 => None,
            1 => Some(Span::new(trace, id + 1, id, "chat", during)),
            2 => Some(Span::new(trace, id + 1, 1, "chat", during)),
            3 if input.is_some() => Some(Span::new(trace, id + 1, 1, "chat", [start + 401; 2])),
            _ => Some(Span::new(1000 + id, 1, 0, "chat", during)),
        };
        self.spans.extend(twin.map(|twin| record(twin, "client")));
        self.bill.requests += 1;
        self.bill.failures += u32::from(input.is_none());
        self.bill.input_tokens += input.unwrap_or(0);
    }
}

#[test]
fn parallel_samples_all_count_and_their_twins_do_not_in_any_order() {
    for seed in 0..12 {
        let mut sampler = Sampler {
            rng: Rng::with_seed(seed),
            spans: Vec::new(),
            bill: Bill::default(),
        };
        for trace in 1..5 {
            sampler.turn(trace);
        }
        let Sampler {
            mut rng,
            mut spans,
            bill,
        } = sampler;
        let folder = Folder::new();
        let whole = load(&[folder.write("whole.jsonl", lines(&spans))]);
        assert_eq!(Bill::of(&whole), bill, "seed {seed}");
        assert!(!whole.tally.is_lower_bound(), "seed {seed}");

        rng.shuffle(&mut spans);
        let engine = Engine::follow(Options {
            grace: 0,
            ..Options::new([folder.write("live.jsonl", "")])
        });
        let mut written = 0;
        for part in spans.chunks(15) {
            folder.append("live.jsonl", lines(part));
            written += part.len();
            wait_for(&engine, "the next spans", |snapshot| {
                snapshot.tally.spans as usize == written
            });
        }
        assert_eq!(Bill::of(&engine.snapshot()), bill, "seed {seed}");
    }
}

#[test]
fn a_fleet_whose_client_traces_itself_apart_has_the_mock_models_bill() {
    let snapshot = load(&[data("fleets/langgraph-anthropic-fleet/faulty.jsonl.zst")]);
    let bill = Bill::of(&snapshot);
    // Twelve of the requests were refused.
    assert_eq!(
        (bill.turns, bill.requests, bill.input_tokens),
        (135, 399, 876_028)
    );
    assert!(!snapshot.tally.is_lower_bound());
}
