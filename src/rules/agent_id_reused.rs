use super::{Rule, Severity, Side};
use crate::base::privacy;
use crate::trace::ChainKind;

pub const RULE: Rule = Rule {
    code: "agent-id-reused",
    severity: Severity::Warning,
    what: "One agent id appears under several names.",
    why: "Whatever counts agents by id sees one where there are several. Here an agent is its id and its name \
        together.",
    fix: "Give each agent an id of its own, or set none: the conventions keep `gen_ai.agent.id` for hosted \
        agents.",
    example: "\
invoke_agent planner        gen_ai.agent.id=a1
└ invoke_agent researcher   gen_ai.agent.id=a1",
    pair: Some(|pair| {
        pair.on(ChainKind::Agent)
            .is_some_and(|(before, after)| before.link.rank != after.link.rank)
    }),
    describe_pair: |pair| {
        let name = |side: Side<'_>| side.with_node(|node| privacy::name(node.class.label()));
        let id = pair
            .after
            .with_node(|node| node.class.agent_id)
            .map_or("", |id| privacy::id(id.as_str()));
        format!(
            "`{}` and `{}` share the agent id `{id}`.",
            pair.before.map_or("", name),
            name(pair.after)
        )
    },
    offends: |_, key| key == "gen_ai.agent.id",
    ..Rule::NOTE
};
