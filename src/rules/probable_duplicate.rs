use super::{FindingGroup, Rule};

pub const RULE: Rule = Rule {
    code: "probable-duplicate",
    group: FindingGroup::Tokens,
    what: "A request looks like another, and cannot be proved the same: its response id came before, or a second \
        instrumentation has the same usage at the same time under another id or model or in another process, or \
        notes it a little later.",
    why: "It is counted. If a cache answered it, or if it is a second record, the total is too high by its tokens.",
    fix: "Record no usage for an answer from a cache. Where two instrumentations record each request, switch one \
        off, or have both set the provider's `gen_ai.response.id`.",
    example: "\
chat gpt-4o   12:00:00   gen_ai.response.id=chatcmpl-1
chat gpt-4o   12:01:00   gen_ai.response.id=chatcmpl-1",
    span: Some(|node| node.is_probable_duplicate),
    describe: |node| format!("{node} may repeat another request. Its tokens are counted."),
    offends: |_, key| key == "gen_ai.response.id",
    ..Rule::NOTE
};
