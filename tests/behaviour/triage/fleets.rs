//! Fleets recorded from real frameworks, against what was planted in them.

use std::collections::BTreeSet;

use serde_json::Value as Json;

use crate::support::{Folder, data};

fn strings(list: &Json) -> BTreeSet<&str> {
    list.as_array()
        .into_iter()
        .flatten()
        .filter_map(Json::as_str)
        .collect()
}

fn is_it(found: &Json, planted: &Json) -> bool {
    let words = format!("{} {}", found["summary"], found["evidence"]);
    found["kind"] == planted["kind"]
        && found["cause"] == planted["cause"]
        && strings(&found["conversations"]) == strings(&planted["conversations"])
        && strings(&found["subject"]).is_superset(&strings(&planted["subject"]))
        && strings(&planted["evidence"])
            .iter()
            .all(|evidence| words.contains(evidence))
}

/// Each planted problem is found in just its conversations, and nothing else is.
#[track_caller]
fn assert_truth(fleet: &str, file: &str) {
    let truth = std::fs::read(data(&format!("fleets/{fleet}-fleet/truth.json"))).unwrap();
    let truth: Json = serde_json::from_slice(&truth).unwrap();
    let report = Folder::new()
        .run(&[
            "triage",
            "--json",
            &data(&format!("fleets/{fleet}-fleet/{file}")),
        ])
        .json();
    let (found, planted) = (
        report["problems"].as_array().unwrap(),
        truth[file]["problems"].as_array().unwrap(),
    );
    let summaries: Vec<_> = found.iter().map(|problem| &problem["summary"]).collect();
    for planted in planted {
        assert!(
            found.iter().any(|found| is_it(found, planted)),
            "no {} in {summaries:#?}",
            planted["planted"]
        );
    }
    assert_eq!(found.len(), planted.len(), "{summaries:#?}");
}

#[test]
fn strands_on_bedrock_healthy() {
    assert_truth("strands-bedrock", "healthy.jsonl.zst");
}

#[test]
fn strands_on_bedrock_faulty() {
    assert_truth("strands-bedrock", "faulty.jsonl.zst");
}

#[test]
fn langgraph_on_openai_healthy() {
    assert_truth("langgraph-openai", "healthy.jsonl.zst");
}

#[test]
fn langgraph_on_openai_faulty() {
    assert_truth("langgraph-openai", "faulty.jsonl.zst");
}

#[test]
fn langgraph_on_anthropic_faulty() {
    assert_truth("langgraph-anthropic", "faulty.jsonl.zst");
}
