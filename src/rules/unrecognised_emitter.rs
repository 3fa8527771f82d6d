use std::collections::BTreeSet;

use super::key::private_emitter;
use super::{FindingGroup, Rule, Severity};
use crate::base::intern::Name;
use crate::base::privacy;
use crate::base::text::listing;
use crate::dialect::ClassFacts;
use crate::trace::{Doubt, NodeRef};

/// How many spans of an input with no work are looked at, and how many names and scopes of theirs are quoted.
const SAMPLE: usize = 1000;
const EXAMPLES: usize = 4;

pub const RULE: Rule = Rule {
    code: "unrecognised-emitter",
    group: FindingGroup::Tokens,
    severity: Severity::Error,
    shortfall: Some("an emitter's spans are not understood"),
    what: "An emitter's spans hold model usage that no dialect reads, or the whole input has no model, tool or \
        agent span.",
    why: "Those requests were billed and are in no figure, so the totals are a lower bound.",
    fix: "Have the emitter follow the GenAI conventions, or describe it in a dialect file (docs/dialects.md): \
        its counts under `[keys]`, and a `[[rule]]` with `operation = \"chat\"` for its requests. If the spans \
        hold no usage at all, switch on the instrumentation of the model's client.",
    example: "\
llm.call   scope=acme.agents  acme.prompt_tokens=412  acme.completion_tokens=38",
    span: Some(|node| node.doubt == Some(Doubt::UnreadUsage)),
    describe,
    ..Rule::NOTE
};

fn scope(class: &ClassFacts) -> &'static str {
    class
        .emitter
        .name
        .map_or("unnamed", |name| private_emitter(name).as_str())
}

fn describe(node: NodeRef<'_>) -> String {
    let keys = node.class.unread_usage.map_or("", Name::as_str).split(',');
    let keys: Vec<_> = keys.map(|key| privacy::name(key.trim())).collect();
    let lines = match keys[..] {
        [input, output] => {
            format!("`input_tokens = \"{input}\"` and `output_tokens = \"{output}\"`")
        }
        _ => format!("`usage = \"{}\"`", keys.concat()),
    };
    format!(
        "{node} of the scope `{}` has token counts under {}, which no dialect reads. One would need {lines}.",
        scope(node.class),
        listing(keys)
    )
}

/// For an input with no work in it, from the classes of its spans.
pub(crate) fn describe_input(classes: impl Iterator<Item = &'static ClassFacts>) -> String {
    let mut scopes = BTreeSet::new();
    let mut names = BTreeSet::new();
    for class in classes.take(SAMPLE) {
        scopes.insert(format!("`{}`", scope(class)));
        names.insert(format!("`{}`", privacy::name(class.name.as_str())));
    }
    format!(
        "No span is declared as a model request, a tool call or an agent. There are spans such as {}, from {}.",
        listing(names.into_iter().take(EXAMPLES)),
        listing(scopes.into_iter().take(EXAMPLES))
    )
}
