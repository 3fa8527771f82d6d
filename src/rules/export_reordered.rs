use super::{Effect, Rule, Severity};

pub const RULE: Rule = Rule {
    code: "export-reordered",
    strict: Some((Severity::Warning, Effect::Demotes)),
    what: "In an appended file, a child that ended before its parent comes in a later record.",
    why: "The figures here do not depend on order. A consumer that closes a turn when its agent span arrives \
        misses the late children.",
    fix: "Export through one span processor and one sending queue. Children from another process are late by \
        nature.",
    example: "\
line 1   invoke_agent planner   ends 12:00:05
line 2   execute_tool search    ends 12:00:03",
    span: Some(|node| {
        node.above().is_some_and(|above| {
            let span = node.span();
            above.loss.is_none()
                && span.end != 0
                && node.end < above.end
                && span.locator.was_written_after(above.span().locator)
                && !node.is_adopted()
        })
    }),
    describe: |node| format!("{node} ended before its parent, and was written after it."),
    ..Rule::NOTE
};
