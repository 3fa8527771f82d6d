use super::{FindingGroup, Rule};

pub const RULE: Rule = Rule {
    code: "cut-by-since",
    group: FindingGroup::Tokens,
    shortfall: Some("part of a trace was left out"),
    what: "A trace went on after its earlier spans had been left out, by `--since` or at the memory limit.",
    why: "Their requests and calls are in no figure, so the totals are a lower bound.",
    fix: "Give `--since` an earlier time, or allow more memory with `--max-memory`.",
    example: "\
chat gpt-4o   ends 08:00, left out by --since 1h
chat gpt-4o   ends 12:00, in the same trace",
    span: Some(|node| node.outline().head == node.id && node.analysis.trace.is_cut()),
    describe: |node| format!("Earlier spans of the trace of {node} were left out."),
    ..Rule::NOTE
};
