use super::{Effect, FindingGroup, Rule, Severity};

pub const RULE: Rule = Rule {
    code: "parent-cycle",
    group: FindingGroup::Orphans,
    severity: Severity::Error,
    effect: Effect::Demotes,
    what: "Parent ids form a loop.",
    why: "A loop has no top, so the tree is not what happened. It is cut above its smallest span id, so that \
        every span can be shown.",
    fix: "Look for span ids that are reused or derived from names, and for a span that is given its own context \
        as its parent.",
    example: "\
a   parent=b
b   parent=a",
    span: Some(|node| node.cuts_loop()),
    describe: |node| format!("{node} is its own ancestor."),
    ..Rule::NOTE
};
