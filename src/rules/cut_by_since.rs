use super::{Group, Rule};

pub const RULE: Rule = Rule {
    code: "cut-by-since",
    group: Group::Tokens,
    shortfall: Some("`--since` left out part of a trace"),
    what: "A trace went on after `--since` had left out its earlier spans.",
    why: "Their requests and calls are in no figure, so the totals are a lower bound.",
    fix: "Give `--since` an earlier time, or leave it out.",
    example: "\
chat gpt-4o   ends 08:00, left out by --since 1h
chat gpt-4o   ends 12:00, in the same trace",
    span: Some(|site| site.outline().head == site.id && site.analysis.trace.is_cut()),
    describe: |site| format!("The trace of {site} began before `--since`, and lacks those spans."),
    ..Rule::NOTE
};
