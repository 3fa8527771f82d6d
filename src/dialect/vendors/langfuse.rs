//! Langfuse's SDK, and its exported observations.

use crate::dialect::declaration::{Declaration, Part, Translations};
use crate::dialect::{Dialect, Flags, Kind, Reading, Slot};
use crate::ingest::format::Value;

const KIND: &str = "langfuse.observation.type";
const USAGE: &str = "langfuse.observation.usage_details";
const KINDS: Translations = &[
    ("generation", "chat"),
    ("embedding", "embeddings"),
    ("tool", "execute_tool"),
    ("agent", "invoke_agent"),
    ("retriever", "retrieval"),
];

pub const DIALECT: Dialect = Dialect {
    keys: &[
        (Slot::Session, &["langfuse.session.id"]),
        (Slot::Model, &["langfuse.observation.model.name"]),
        (Slot::Prompt, &["langfuse.observation.input"]),
        (Slot::Reply, &["langfuse.observation.output"]),
    ],
    marker_keys: &[KIND, USAGE],
    declarations: &[Declaration::Translated(KIND, Part::Whole, KINDS)],
    refine,
    ..Dialect::PLAIN
};

fn refine(reading: &mut Reading<'_, '_>) {
    reading.translate(KIND, KINDS);
    if reading.translated_from == Some(KIND) {
        reading.name_subject(reading.span.name);
    }
    if reading
        .span
        .attribute("langfuse.observation.level")
        .is("ERROR")
    {
        reading.flags |= Flags::FAILED;
    }
    if !reading.get(Slot::Input).is_set()
        && !reading.get(Slot::Output).is_set()
        && reading.kind != Kind::Phase
    {
        read_usage(reading, reading.object(USAGE));
    }
}

/// The keys are free. `input` and `output` are one bucket among disjoint ones, unless the total says otherwise.
fn read_usage<'a>(reading: &mut Reading<'_, 'a>, usage: Value<'a>) {
    let (input, output) = (usage.get(&["input"]), usage.get(&["output"]));
    let details = |keys: &[&str], key: &str| usage.get(keys).get(&[key]);
    let cached = usage.get(&[
        "input_cache_read",
        "input_cached_tokens",
        "cache_read_input_tokens",
        "prompt_details.cache_read",
    ]);
    let reasoning = usage.get(&[
        "output_reasoning",
        "output_reasoning_tokens",
        "completion_details.reasoning",
    ]);
    reading.set(
        Slot::Input,
        input.or(usage.get(&["input_tokens", "prompt_tokens", "promptTokens"])),
    );
    reading.set(
        Slot::Output,
        output.or(usage.get(&["output_tokens", "completion_tokens", "completionTokens"])),
    );
    reading.fill(
        Slot::CacheRead,
        cached.or(details(
            &["prompt_tokens_details", "input_tokens_details"],
            "cached_tokens",
        )),
    );
    reading.fill(
        Slot::CacheWrite,
        usage.get(&[
            "input_cache_creation",
            "cache_creation_input_tokens",
            "prompt_details.cache_write",
        ]),
    );
    reading.fill(Slot::Reasoning, reasoning);
    reading.fill(Slot::Total, usage.get(&["total", "total_tokens"]));
    let is_disjoint = u64::from(reading.count(Slot::Total))
        != u64::from(reading.count(Slot::Input)) + u64::from(reading.count(Slot::Output));
    reading.reported.input_excludes_cache |= is_disjoint && input.is_set();
    reading.reported.output_excludes_reasoning |= is_disjoint && output.is_set();
    for (slot, prefix, whole) in [
        (Slot::Input, "input_", input),
        (Slot::Output, "output_", output),
    ] {
        let is_other = |key: &[u8]| {
            let name = Value::String(key.strip_prefix(prefix.as_bytes()).unwrap_or(b"tokens"));
            !name.is("tokens")
                && !["cache", "reasoning", "details"]
                    .iter()
                    .any(|known| name.contains(known))
        };
        let others = usage
            .members()
            .into_iter()
            .filter(|(key, _)| is_disjoint && is_other(key))
            .filter_map(|(_, count)| count.whole());
        if let Some(sum) = whole
            .whole()
            .map(|own| others.fold(own, u64::saturating_add))
        {
            reading.set(
                slot,
                Value::Int(reading.arena.alloc_str(&sum.to_string()).as_bytes()),
            );
        }
    }
}
