//! `check`: the findings by rule and emitter, and whether they fail the run.

use std::cmp::Reverse;
use std::sync::Arc;

use serde_json::json;

use super::json::{self, FindingJson};
use crate::base::text::listing;
use crate::base::units::{count, plural};
use crate::conversation::{Conversation, ConversationKey};
use crate::engine::Snapshot;
use crate::render::text::style::{self, BAD, GOOD, STRONG, faint, plain, styled};
use crate::render::text::{Page, finding, words};
use crate::rules::{Effect, Finding, FindingKey, RuleId, Severity};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum FailOn {
    #[default]
    Error,
    Warning,
    Note,
    /// An error, or any advisory conversation
    Advisory,
}

#[derive(Clone, Debug, Default)]
pub struct Policy {
    pub fail_on: FailOn,
    pub ignored: Vec<RuleId>,
    pub allows_skipped: bool,
}

/// All the findings that are alike.
pub struct Group {
    pub mark: FindingKey,
    pub count: u32,
    pub fails: bool,
    /// The earliest.
    pub example: Finding,
    pub conversation: ConversationKey,
}

pub struct Check<'s> {
    pub snapshot: &'s Snapshot,
    /// The worst first.
    pub groups: Vec<Group>,
    /// What is wrong with the input itself.
    pub faults: Vec<String>,
    /// Each rule that makes conversations advisory, with how many.
    pub reasons: Vec<(RuleId, usize)>,
    ignored: u32,
}

impl<'s> Check<'s> {
    pub fn of(snapshot: &'s Snapshot, policy: &Policy) -> Self {
        let is_heeded = |mark: FindingKey| !policy.ignored.contains(&mark.rule);
        let conversations = snapshot.oldest_first();
        let group = |(mark, count): (FindingKey, u32)| {
            let conversation = conversations
                .iter()
                .find(|conversation| conversation.tally.count(|other| other == mark) > 0)?;
            let fails = match policy.fail_on {
                FailOn::Error => mark.severity == Severity::Error,
                FailOn::Warning => mark.severity >= Severity::Warning,
                FailOn::Note => true,
                FailOn::Advisory => {
                    mark.severity == Severity::Error
                        || mark.effect == Effect::Demotes
                            && conversation.key != ConversationKey::Other
                }
            };
            Some(Group {
                mark,
                count,
                fails,
                example: conversation.findings(|other| other == mark).next()?,
                conversation: conversation.key,
            })
        };
        let mut groups: Vec<_> = snapshot
            .tally
            .marks()
            .filter(|(mark, _)| is_heeded(*mark))
            .filter_map(group)
            .collect();
        groups.sort_by_key(|Group { mark, .. }| {
            (
                Reverse(mark.severity),
                mark.rule,
                mark.emitter(),
                mark.effect,
                mark.is_between,
            )
        });
        groups.dedup_by(|next, first| {
            let is_alike = FindingKey::is_alike(first.mark, next.mark);
            first.count += if is_alike { next.count } else { 0 };
            is_alike
        });
        let demotes = |rule, conversation: &Arc<Conversation>| {
            conversation.key != ConversationKey::Other
                && conversation.tally.reasons().any(|own| own == rule)
        };
        let reasons = snapshot
            .tally
            .reasons()
            .filter(|rule| !policy.ignored.contains(rule));
        let reasons = reasons
            .map(|rule| {
                (
                    rule,
                    conversations
                        .iter()
                        .filter(|conversation| demotes(rule, conversation))
                        .count(),
                )
            })
            .collect();
        Self {
            snapshot,
            groups,
            faults: faults_of_input(snapshot, policy),
            reasons,
            ignored: snapshot.tally.count(|mark| !is_heeded(mark)),
        }
    }

    pub fn passes(&self) -> bool {
        self.faults.is_empty() && !self.groups.iter().any(|group| group.fails)
    }

    fn count(&self, severity: Severity) -> u32 {
        self.groups
            .iter()
            .filter(|group| group.mark.severity == severity)
            .map(|group| group.count)
            .sum()
    }

    pub fn write(&self, page: &mut Page) {
        for alike in self.groups.chunk_by(|a, b| a.mark.rule == b.mark.rule) {
            (1..)
                .zip(alike)
                .for_each(|(number, group)| group.write(page, number == alike.len()));
        }
        if !self.reasons.is_empty() {
            let total = self.snapshot.advisory + self.snapshot.authoritative;
            page.heading(&format!(
                "Advisory: {} of {}",
                count(self.snapshot.advisory.into()),
                plural(total, "conversation")
            ));
            let reasons = self.reasons.iter().map(|(rule, conversations)| {
                format!("`{}` ({})", rule.code, count(*conversations as u64))
            });
            page.paragraph(&format!(
                "All is still counted. To make them authoritative, apply the fix above for {}, and nothing more.",
                listing(reasons)
            ));
        }
        page.gap();
        self.faults
            .iter()
            .for_each(|fault| page.hanging(styled("✗ ", BAD), [plain(fault)]));
        let counts = [Severity::Error, Severity::Warning, Severity::Note]
            .map(|severity| plural(self.count(severity), severity.name()));
        let ignored = if self.ignored > 0 {
            format!("{} ignored", count(self.ignored.into()))
        } else {
            String::new()
        };
        let (verdict, style) = if self.passes() {
            ("passed", GOOD)
        } else {
            ("failed", BAD)
        };
        let figures = words::joined(
            [plural(self.snapshot.tally.spans, "span")]
                .into_iter()
                .chain(counts)
                .chain([ignored]),
        );
        page.line([
            styled(verdict, style.patch(STRONG)),
            plain(format!(": {figures}")),
        ]);
    }

    pub fn to_json(&self) -> serde_json::Value {
        let group = |group: &Group| {
            let Group {
                mark, count, fails, ..
            } = *group;
            json!({
                "rule": mark.rule.code, "severity": mark.severity, "emitter": mark.emitter(), "count": count, "fails": fails,
                "quarantines": mark.effect == Effect::Quarantines, "demotes": mark.effect == Effect::Demotes,
                "example": FindingJson::new(&group.example, group.conversation), "fix": mark.rule.fix,
            })
        };
        let reason = |(rule, conversations): &(RuleId, usize)| json!({"rule": rule.code, "conversations": conversations, "fix": rule.fix, "snippet": rule.snippet});
        json!({
            "schema": 1, "passed": self.passes(), "input": json::input(&self.snapshot.input), "faults": self.faults, "spans": self.snapshot.tally.spans,
            "errors": self.count(Severity::Error), "warnings": self.count(Severity::Warning), "notes": self.count(Severity::Note), "ignored": self.ignored,
            "findings": self.groups.iter().map(group).collect::<Vec<_>>(), "advisory": self.reasons.iter().map(reason).collect::<Vec<_>>(),
        })
    }
}

/// What was not read was not checked.
fn faults_of_input(snapshot: &Snapshot, policy: &Policy) -> Vec<String> {
    let input = &snapshot.input;
    let mut faults = Vec::new();
    if snapshot.tally.spans == 0 {
        faults.push("there are no spans to check".to_owned());
    }
    if policy.allows_skipped {
        return faults;
    }
    if input.skipped > 0 {
        faults.push(format!(
            "{} could not be read; --allow-skipped lets that pass",
            plural(input.skipped, "record")
        ));
    }
    if let Some((path, cause)) = input.unreadable.first() {
        let files = plural(input.unreadable.len() as u64, "file");
        faults.push(format!(
            "{files} could not be read, such as {path} ({cause}); --allow-skipped lets that pass"
        ));
    }
    faults
}

impl Group {
    pub fn write(&self, page: &mut Page, explains: bool) {
        let mark = self.mark;
        let (sign, style) = style::of_severity(mark.severity);
        let emitter = mark
            .emitter()
            .map(|emitter| format!(" from {emitter}"))
            .unwrap_or_default();
        page.gap();
        page.wrapped([
            styled(
                format!("{sign} {}[{}]", mark.severity.name(), mark.rule.code),
                style.patch(STRONG),
            ),
            plain(format!(": {}{emitter}", plural(self.count, "time"))),
        ]);
        page.inset(|page| {
            page.prose(faint("seen "), &self.example.message());
            let ids = self.example.with_site(|site| {
                let trace = site.analysis.trace.id;
                [
                    if trace.is_set() {
                        format!("trace {trace}")
                    } else {
                        String::new()
                    },
                    format!("span {}", site.span().id),
                ]
            });
            page.hanging(
                faint("at   "),
                [faint(words::joined(
                    [self.conversation.to_string()]
                        .into_iter()
                        .chain(ids.into_iter().flatten()),
                ))],
            );
            if explains {
                page.prose(faint("why  "), mark.rule.why);
                finding::fix(page, &mark.rule);
            }
        });
    }
}
