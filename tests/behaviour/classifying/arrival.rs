//! Properties that hold for any spans, in any order.

use fastrand::Rng;
use serde_json::{Value as Json, json};
use tracetail::answer::steps::{self, StepRole};
use tracetail::answer::timing::Timing;
use tracetail::{Engine, Options, Snapshot};

use crate::support::spans::{chaos, lines, turn};
use crate::support::{Folder, load, report, wait_for};

/// The report, without what rightly depends on how the file was written.
fn verdict(snapshot: &Snapshot) -> Json {
    let mut report = report(snapshot);
    report["input"].take();
    report["findings"]
        .as_array_mut()
        .unwrap()
        .retain(|finding| finding["rule"] != "export-reordered");
    report
}

#[test]
fn any_order_and_chunking_fed_live_equals_the_finished_file() {
    for seed in 0..24 {
        let (mut rng, folder) = (Rng::with_seed(seed), Folder::new());
        // Enough turns that the long conversations are kept up to date through their index.
        let mut spans = chaos(&mut rng, 8 + 3 * seed);
        let mut options = Options {
            grace: 0,
            ..Options::new([folder.write("whole.jsonl", lines(&spans))])
        };
        let row = |rng: &mut Rng, event| json!({"conversation_id": format!("c{}", rng.u8(..3)), "event": event, "turn_index": rng.u8(..9), "call_id": format!("call_{}", rng.u8(..9)), "trace_id": format!("{:032x}", rng.u8(1..30))});
        let mut rows: Vec<_> = (0..12 * (seed % 2))
            .map(|at| {
                format!(
                    "{}\n",
                    row(&mut rng, if at % 2 == 0 { "turn" } else { "tool_call" })
                )
            })
            .collect();
        options.events = vec![folder.write("whole.log", rows.concat())];
        let expected = verdict(&tracetail::load(&options, |_| {}).unwrap());

        rng.shuffle(&mut spans);
        rows.reverse();
        let engine = Engine::follow(Options {
            paths: vec![folder.write("live.jsonl", "")],
            events: vec![folder.write("live.log", "")],
            ..options
        });
        let mut written = 0;
        while written < spans.len() {
            let end = spans.len().min(written + rng.usize(1..25));
            // An export that is retried brings spans again.
            let text = lines(&spans[written.saturating_sub(rng.usize(..3))..end]);
            let (first, second) = text.as_bytes().split_at(rng.usize(..text.len()));
            [first, second]
                .into_iter()
                .for_each(|part| folder.append("live.jsonl", part));
            folder.append("live.log", rows.pop().unwrap_or_default());
            written = end;
            wait_for(&engine, "the next spans", |snapshot| {
                snapshot.tally.spans as usize == written
            });
        }
        rows.into_iter()
            .rev()
            .for_each(|row| folder.append("live.log", row));
        wait_for(&engine, &format!("the report of seed {seed}"), |snapshot| {
            verdict(snapshot) == expected
        });
    }
}

#[test]
fn a_long_load_is_the_same_whether_its_traces_lie_together_or_scattered() {
    let (mut rng, folder) = (Rng::with_seed(7), Folder::new());
    // Enough spans that some are filed while the load goes on, and then get more.
    let mut spans: Vec<_> = (0..6000)
        .flat_map(|at| turn(&format!("c{}", at / 5), 1000 + at, at % 5, "Why?"))
        .collect();
    spans.extend(chaos(&mut rng, 60));
    let together = load(&[folder.write("together.jsonl", lines(&spans))]);
    assert_eq!(together.tally.spans as usize, spans.len());
    rng.shuffle(&mut spans);
    let scattered = [
        folder.write("scattered.jsonl", lines(&spans)),
        folder.write("again.jsonl", lines(&spans[..3000])),
    ];
    assert!(verdict(&load(&scattered)) == verdict(&together));
}

#[test]
fn nothing_is_dropped_or_counted_twice() {
    for seed in 0..60 {
        let (spans, folder) = (chaos(&mut Rng::with_seed(1000 + seed), 40), Folder::new());
        let snapshot = load(&[folder.write("spans.jsonl", lines(&spans))]);
        let (tally, report) = (&snapshot.tally, report(&snapshot));
        let mut naive: u64 = spans
            .iter()
            .filter_map(|span| span.0["gen_ai.usage.input_tokens"].as_u64())
            .sum();
        let (mut shown, mut repeated, mut attempts) = (0usize, 0u64, 0usize);
        for turn in snapshot.turns_by_trace() {
            let analysis = turn.analysis();
            let raw = steps::raw(&analysis, turn.index)
                .into_iter()
                .map(|step| analysis.node(step.node))
                .filter(|node| node.loss.is_none());
            (shown, repeated) = raw.fold((shown, repeated), |(shown, repeated), node| {
                (
                    shown + 1,
                    repeated
                        + if node.bucket.is_some_and(|bucket| bucket.is_repeated()) {
                            node.usage.tokens()[0]
                        } else {
                            0
                        },
                )
            });
            // A request with no usage of its own takes that of its twin in another trace.
            for node in analysis.members(turn.index) {
                if analysis.trace.facts(node.span()).usage.is_zero() {
                    naive += u64::from(node.usage.input);
                }
            }
            let rows = steps::of(&analysis, turn.index)
                .into_iter()
                .filter(|step| matches!(step.role, StepRole::Span | StepRole::Attempt(_)));
            attempts += rows
                .filter(|step| analysis.node(step.node).call.is_some())
                .count();
            assert_eq!(
                Timing::of(&analysis, turn.index).spent.iter().sum::<u64>(),
                turn.duration(),
                "seed {seed}"
            );
        }
        let list = |value: &Json| value.as_array().unwrap().clone();
        let turns: Vec<_> = list(&report["conversations"])
            .iter()
            .flat_map(|conversation| list(&conversation["turns"]))
            .collect();
        let calls: Vec<_> = turns
            .iter()
            .flat_map(|turn| list(&turn["sibling_sets"]))
            .flat_map(|set| list(&set["calls"]))
            .collect();
        let listed_attempts: u64 = calls
            .iter()
            .map(|call| call["attempts"].as_u64().unwrap())
            .sum();
        assert_eq!(
            [shown, tally.spans as usize],
            [spans.len(); 2],
            "seed {seed}"
        );
        assert_eq!(
            [
                tally.naive_input_tokens,
                tally.input_tokens + repeated + tally.held_input_tokens
            ],
            [naive; 2],
            "seed {seed}"
        );
        assert_eq!(
            [turns.len(), calls.len()],
            [tally.turns as usize, tally.tool_calls as usize],
            "seed {seed}"
        );
        assert_eq!(
            [attempts as u64, listed_attempts],
            [u64::from(tally.tool_attempts); 2],
            "seed {seed}"
        );
        assert_eq!(
            list(&report["findings"]).len(),
            tally.count(|_| true) as usize,
            "seed {seed}"
        );
    }
}
