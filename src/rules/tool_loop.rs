use super::{FindingGroup, Rule};
use crate::base::privacy;

/// The call that makes it a loop. The texts below say it in words.
const REPETITIONS: u32 = 3;

pub const RULE: Rule = Rule {
    code: "tool-loop",
    group: FindingGroup::Retries,
    what: "An agent calls one tool with the same arguments three times in a turn.",
    why: "Unless it is polling, the model is going round in circles, and each round sends the whole history \
        again.",
    fix: "Have the tool's result say what to do differently, and cap the rounds of a turn.",
    example: "\
execute_tool search   call_1  {\"q\": \"Lisbon\"}
execute_tool search   call_2  {\"q\": \"Lisbon\"}
execute_tool search   call_3  {\"q\": \"Lisbon\"}",
    span: Some(|node| {
        node.opened_call()
            .is_some_and(|call| call.repetition == REPETITIONS)
    }),
    describe: |node| {
        format!(
            "This is the third call of `{}` with the same arguments in one turn.",
            privacy::name(node.class.label())
        )
    },
    ..Rule::NOTE
};
