//! The Vercel AI SDK's own `ai.*` telemetry, of versions 4 to 6.

use crate::dialect::declaration::{Declaration, Part, Translations};
use crate::dialect::{Dialect, Kind, Reading, Slot};
use crate::ingest::format::Value;

const KIND: &str = "ai.operationId";
const KINDS: Translations = &[
    ("generateText", "invoke_agent"),
    ("streamText", "invoke_agent"),
    ("generateObject", "invoke_agent"),
    ("streamObject", "invoke_agent"),
    ("doGenerate", "chat"),
    ("doStream", "chat"),
    ("doEmbed", "embeddings"),
    ("toolCall", "execute_tool"),
];

pub const DIALECT: Dialect = Dialect {
    keys: &[
        (
            Slot::Session,
            &[
                "ai.telemetry.metadata.sessionId",
                "ai.telemetry.metadata.session_id",
            ],
        ),
        (
            Slot::Session,
            &[
                "ai.telemetry.metadata.conversationId",
                "ai.telemetry.metadata.threadId",
                "ai.telemetry.metadata.chatId",
            ],
        ),
        (Slot::AgentName, &["ai.telemetry.functionId"]),
        (Slot::Tool, &["ai.toolCall.name"]),
        (Slot::CallId, &["ai.toolCall.id"]),
        (Slot::Model, &["ai.response.model", "ai.model.id"]),
        (Slot::Provider, &["ai.model.provider"]),
        (Slot::ResponseId, &["ai.response.id"]),
        (Slot::FinishReason, &["ai.response.finishReason"]),
        (
            Slot::Input,
            &[
                "ai.usage.inputTokens",
                "ai.usage.promptTokens",
                "ai.usage.tokens",
            ],
        ),
        (
            Slot::Output,
            &["ai.usage.outputTokens", "ai.usage.completionTokens"],
        ),
        (
            Slot::CacheRead,
            &[
                "ai.usage.inputTokenDetails.cacheReadTokens",
                "ai.usage.cachedInputTokens",
            ],
        ),
        (
            Slot::CacheWrite,
            &["ai.usage.inputTokenDetails.cacheWriteTokens"],
        ),
        (
            Slot::Reasoning,
            &[
                "ai.usage.outputTokenDetails.reasoningTokens",
                "ai.usage.reasoningTokens",
            ],
        ),
        (Slot::Total, &["ai.usage.totalTokens"]),
        (Slot::Prompt, &["ai.prompt.messages", "ai.prompt"]),
        (
            Slot::Reply,
            &[
                "ai.response.text",
                "ai.response.object",
                "ai.response.toolCalls",
            ],
        ),
        (Slot::Definitions, &["ai.prompt.tools"]),
        (Slot::Arguments, &["ai.toolCall.args", "ai.toolCall.input"]),
        (Slot::Result, &["ai.toolCall.result", "ai.toolCall.output"]),
    ],
    marker_keys: &[KIND],
    declarations: &[Declaration::Translated(KIND, Part::AfterLastDot, KINDS)],
    refine,
    ..Dialect::PLAIN
};

fn refine(reading: &mut Reading<'_, '_>) {
    let span = reading.span;
    let last_word = span
        .attribute(KIND)
        .bytes()
        .rsplit(|byte| *byte == b'.')
        .next()
        .unwrap_or_default();
    reading.translate_value(KIND, Value::String(last_word), KINDS);
    // Version 5 passes each provider's counts through; version 6, which has the detail keys, corrects them.
    let is_corrected = span
        .attributes
        .iter()
        .any(|attribute| memchr::memmem::find(attribute.key, b"TokenDetails.").is_some());
    let provider = reading.get(Slot::Provider);
    let is_version_5 = !is_corrected
        && !span
            .attribute("ai.request.headers.user-agent")
            .contains("ai/6")
        && reading.kind != Kind::Tool;
    reading.reported.input_excludes_cache |=
        is_version_5 && provider.contains("anthropic") && !input_is_known_to_include_cache(reading);
    reading.reported.output_excludes_reasoning |= is_version_5
        && provider.bytes().starts_with(b"google")
        && !reading.get(Slot::Total).is_set();
}

/// The provider's own count, where it is recorded, is the uncached part: an input above it includes the cache.
fn input_is_known_to_include_cache(reading: &Reading<'_, '_>) -> bool {
    let uncached = reading
        .object("ai.response.providerMetadata")
        .get(&["anthropic"])
        .get(&["usage"])
        .get(&["input_tokens"])
        .whole();
    uncached.is_some_and(|uncached| uncached < reading.count(Slot::Input).into())
}
