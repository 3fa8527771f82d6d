use super::{Rule, ordinal_conflict};
use crate::base::units::duration;

pub const RULE: Rule = Rule {
    code: "clock-skew",
    what: "A child starts before its parent, or the ordinals run against the clocks of different hosts.",
    why: "Bars and durations across these hosts are off by the difference. Parents and ordinals still decide the \
        structure.",
    fix: "Synchronise the hosts' clocks.",
    example: "\
execute_tool ask        starts 12:00:05
└ invoke_agent remote   starts 12:00:00",
    span: Some(|node| {
        node.above()
            .is_some_and(|above| (1..above.start).contains(&node.start) && above.loss.is_none())
    }),
    pair: Some(|pair| ordinal_conflict::runs_backwards_on_one_clock(pair) == Some(false)),
    describe: |node| {
        format!(
            "{node} starts {} before its parent.",
            duration(node.above().map_or(0, |above| above.start - node.start))
        )
    },
    describe_pair: |pair| {
        format!(
            "Turn {} starts before the turn that it follows, by another host's clock.",
            pair.after.link.rank
        )
    },
    ..Rule::NOTE
};
