use super::{Group, Rule};
use crate::trace::Outcome;

pub const RULE: Rule = Rule {
    code: "usage-missing",
    group: Group::Tokens,
    shortfall: Some("requests report no usage, or half of it"),
    what: "A model request ended without an error and reports no usage.",
    why: "It was billed all the same, so the totals are a lower bound.",
    fix: "When streaming, ask for the usage and read the stream to its end.",
    example: "\
chat gpt-4o   gen_ai.request.model=gpt-4o",
    snippet: "\
client.chat.completions.create(..., stream=True, stream_options={\"include_usage\": True})",
    span: Some(|site| {
        site.is_request && site.usage.is_zero() && site.outcome() == Outcome::Succeeded
    }),
    describe: |site| format!("{site} reports no usage."),
    ..Rule::NOTE
};
