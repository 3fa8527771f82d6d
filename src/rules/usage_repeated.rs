use super::{FindingGroup, Rule};
use crate::base::units::count;
use crate::trace::Bucket;

pub const RULE: Rule = Rule {
    code: "usage-repeated",
    group: FindingGroup::Tokens,
    what: "A span legally repeats usage: it sums the requests below or beside it, or it is a second record of \
        one request.",
    why: "A sum over all spans counts these tokens again. Here they are counted once.",
    fix: "Sum only model spans, or sum the accepted file of `tracetail split`. Where two instrumentations record \
        each request, switch one off.",
    example: "\
invoke_agent planner   gen_ai.usage.input_tokens=250
├ chat gpt-4o          gen_ai.usage.input_tokens=100
└ chat gpt-4o          gen_ai.usage.input_tokens=150",
    span: Some(|node| node.bucket.is_some_and(Bucket::is_repeated) && !node.is_quarantined),
    describe: |node| {
        let source = if node.bucket == Some(Bucket::RollUp) {
            "requests that have spans of their own"
        } else if node.is_counted_elsewhere {
            "a record of the same request in another trace"
        } else {
            "another record of the same request"
        };
        format!(
            "{node} repeats {} input and {} output tokens of {source}.",
            count(node.usage.input.into()),
            count(node.usage.output.into())
        )
    },
    offends: |_, key| key.starts_with("gen_ai.usage."),
    ..Rule::NOTE
};
