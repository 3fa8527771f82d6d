//! The statements that find a span's family, as `dialect::interpret` does: by the standard key, then by the rules of
//! each dialect that recognises the span.

use std::collections::BTreeSet;

use super::chosen_keys;
use super::ottl::{ANYTHING, Statements, any, attribute, is_match, literal, one_of};
use crate::dialect::definition::{
    Declaration, Dialect, DialectRule, Location, Mark, OneOrMany, Operation, Pattern,
    RuleCondition, Source,
};
use crate::dialect::{Catalog, Kind, OPERATIONS, Slot, Vocabulary, keys_for};

/// Nil while the span declares no operation.
const FAMILY: &str = r#"span.cache["family"]"#;
/// Set on a model span whose tool keys are the calls that it asked for.
pub const ASKS_CALLS: &str = r#"span.cache["asks_calls"]"#;
/// The last dialect that recognised the span, and the last rule that applied. Each is tested once and noted here.
const DIALECT: &str = r#"span.cache["dialect"]"#;
const RULE: &str = r#"span.cache["rule"]"#;
/// A span's statements cannot read its events, so what rules need of them is copied to attributes that start so.
const EVENT_COPY: &str = "tracetail.event.";
/// The attributes whose keys end as a dialect's `*end` does. OTTL cannot search keys, so this is matched as JSON.
const BY_END: &str = r#"span.cache["by_end"]"#;
const SPAN_NAME: &str = "span.name";
const SCOPE: &str = "scope.name";

pub fn write(vocabulary: &Vocabulary, on_events: &mut Statements, on_spans: &mut Statements) {
    let mut writer = StatementWriter {
        vocabulary,
        on_events,
        on_spans: Statements::default(),
        key_ends: BTreeSet::new(),
    };
    writer.standard_operation();
    for dialect in Catalog::current().dialects(vocabulary.strict) {
        writer.dialect(dialect);
    }
    if !writer.key_ends.is_empty() {
        let ends = literal(&format!(r"{}\z", one_of(&writer.key_ends)));
        on_spans.comment("The attributes that dialects name by the end of their key.");
        on_spans.add(&format!("set({BY_END}, span.attributes)"), &[]);
        on_spans.add(&format!("keep_matching_keys({BY_END}, {ends})"), &[]);
    }
    on_spans.append(writer.on_spans);
    let copies = literal(&format!("^{}", regex::escape(EVENT_COPY)));
    on_spans.add(
        &format!("delete_matching_keys(span.attributes, {copies})"),
        &[],
    );
}

pub fn family_in(kinds: &[Kind]) -> String {
    any(kinds
        .iter()
        .map(|kind| format!("{FAMILY} == {}", family(*kind))))
}

/// The standard key is read without regard to case and to spaces around it.
pub fn operation_is<'n>(
    vocabulary: &Vocabulary,
    names: impl IntoIterator<Item = &'n str>,
) -> String {
    let pattern = format!(r"(?i)^\s*{}\s*\z", one_of(names));
    slot_matches(vocabulary, Slot::Operation, &pattern)
}

fn family(kind: Kind) -> String {
    match kind {
        Kind::Undeclared => "nil".into(),
        _ => literal(kind.name()),
    }
}

/// Whether any key that fills the slot matches. A key that the user chose no longer fills it.
fn slot_matches(vocabulary: &Vocabulary, slot: Slot, pattern: &str) -> String {
    let keys = keys_for(slot).filter(|key| chosen_keys(vocabulary).all(|chosen| chosen != *key));
    any(keys.map(|key| is_match(&attribute(key), pattern)))
}

/// As a regular expression, if that can say them all.
fn alternatives(patterns: &[Pattern]) -> Option<String> {
    let forms: Option<Vec<_>> = patterns.iter().map(Pattern::regex).collect();
    Some(forms?.join("|"))
}

fn bears_on_quarantine(rule: &DialectRule) -> bool {
    rule.declaration.is_some() || rule.marks.contains(&Mark::AsksCalls)
}

/// A family that a rule declares, and what must hold for that beside the rule's own conditions.
type FamilyCase = (Kind, Vec<String>);

struct StatementWriter<'w> {
    vocabulary: &'w Vocabulary,
    on_events: &'w mut Statements,
    on_spans: Statements,
    key_ends: BTreeSet<String>,
}

impl StatementWriter<'_> {
    fn declare(&mut self, kind: Kind, conditions: &[String]) {
        let editor = format!("set({FAMILY}, {})", family(kind));
        self.on_spans.add(&editor, conditions);
    }

    /// Notes the label where the conditions hold, and returns a cheap test for that.
    fn note(&mut self, place: &str, label: &str, conditions: &[String]) -> String {
        let label = literal(label);
        self.on_spans
            .add(&format!("set({place}, {label})"), conditions);
        format!("{place} == {label}")
    }

    fn standard_operation(&mut self) {
        self.on_spans
            .comment("The family of the operation that the span declares.");
        let is_declared = slot_matches(self.vocabulary, Slot::Operation, ANYTHING);
        self.declare(Kind::Structure, &[is_declared]);
        for group in OPERATIONS.chunk_by(|one, other| one.1 == other.1) {
            let names = group.iter().map(|(name, _)| *name);
            let is_open = family_in(&[Kind::Structure]);
            self.declare(group[0].1, &[is_open, operation_is(self.vocabulary, names)]);
        }
    }

    fn dialect(&mut self, dialect: &Dialect) {
        if !dialect.rules.iter().any(bears_on_quarantine) {
            return;
        }
        let signs = self.is_recognised(dialect);
        let recognised = self.note(DIALECT, &dialect.name, &[signs]);
        for (rule, number) in dialect.rules.iter().zip(1..) {
            let label = format!("{} {number}", dialect.name);
            if bears_on_quarantine(rule) && self.rule(rule, &label, &recognised).is_none() {
                let label = literal(&label);
                self.on_spans
                    .comment(&format!("OTTL cannot say the rule {label}."));
            }
        }
    }

    fn is_recognised(&mut self, dialect: &Dialect) -> String {
        let signs = &dialect.recognise;
        let mut conditions = Vec::new();
        for (path, starts) in [(SCOPE, &signs.scopes), (SPAN_NAME, &signs.names)] {
            if !starts.is_empty() {
                conditions.push(is_match(path, &format!("^{}", one_of(starts.iter()))));
            }
        }
        for key in signs.keys.iter() {
            conditions.extend(match key.strip_prefix('*') {
                Some(end) => self.fits_by_end(end, &[Pattern::Anything]),
                None => Some(is_match(&attribute(key), ANYTHING)),
            });
        }
        any(conditions)
    }

    /// `None` if OTTL cannot say the rule.
    fn rule(&mut self, rule: &DialectRule, label: &str, recognised: &str) -> Option<()> {
        let mut conditions = vec![recognised.to_owned()];
        if !rule.on.is_empty() {
            conditions.push(family_in(&rule.on));
        }
        for RuleCondition { source, patterns } in &rule.when {
            conditions.push(self.fits(source, patterns)?);
        }
        for RuleCondition { source, patterns } in &rule.unless {
            conditions.push(format!("not {}", self.fits(source, patterns)?));
        }
        let cases = match &rule.declaration {
            None => Vec::new(),
            Some(Declaration::Fixed(operation)) => vec![(operation.kind, Vec::new())],
            Some(Declaration::Translated {
                sources,
                table,
                overrules,
            }) => self.translations(sources, table, *overrules)?,
        };
        let applies = vec![self.note(RULE, label, &conditions)];
        for (kind, further) in cases {
            self.declare(kind, &[applies.clone(), further].concat());
        }
        if rule.marks.contains(&Mark::AsksCalls) {
            self.on_spans
                .add(&format!("set({ASKS_CALLS}, true)"), &applies);
        }
        Some(())
    }

    /// A statement overwrites those before it, so the case that should win comes last.
    fn translations(
        &mut self,
        sources: &[Source],
        table: &[(Operation, OneOrMany<Pattern>)],
        overrules: bool,
    ) -> Option<Vec<FamilyCase>> {
        let mut cases = Vec::new();
        for source in sources {
            if !source.place.is_ambiguous() {
                let mut is_unlisted = vec![self.fits(source, &[Pattern::Anything])?];
                if !overrules {
                    is_unlisted.push(family_in(&[Kind::Undeclared]));
                }
                cases.push((Kind::Structure, is_unlisted));
            }
        }
        for source in sources.iter().rev() {
            for (operation, patterns) in table.iter().rev() {
                cases.push((operation.kind, vec![self.fits(source, patterns)?]));
            }
        }
        Some(cases)
    }

    fn fits(&mut self, source: &Source, patterns: &[Pattern]) -> Option<String> {
        let pattern = match (source.members.last(), patterns) {
            (None, [Pattern::Anything]) => ANYTHING.into(),
            // Some emitters write every value as JSON text.
            (None, _) => format!(r#"(?is)^"?({})"?\z"#, alternatives(patterns)?),
            (Some(member), [Pattern::Anything]) => {
                format!(r#"\b{}["']? *[:=]"#, regex::escape(member))
            }
            (Some(_), _) => return None,
        };
        let path = match &source.place {
            Location::SpanName => SPAN_NAME.into(),
            Location::Scope => SCOPE.into(),
            Location::Attribute(key) => match key.strip_prefix('*') {
                None => attribute(key),
                Some(end) if source.members.is_empty() => return self.fits_by_end(end, patterns),
                Some(_) => return None,
            },
            Location::Event { name, key } => self.copy_from_event(name, key.as_deref()),
            Location::Slot(slot) => return Some(slot_matches(self.vocabulary, *slot, &pattern)),
            Location::Subject | Location::Text(_) => return None,
        };
        Some(is_match(&path, &pattern))
    }

    fn fits_by_end(&mut self, end: &str, patterns: &[Pattern]) -> Option<String> {
        let value = match patterns {
            [Pattern::Anything] => r#"("[^"]|[^"n])"#.into(),
            _ => {
                let within_value = alternatives(patterns)?.replace(".*", r#"[^"]*"#);
                format!(r#""(\\")?(?i:{within_value})(\\")?""#)
            }
        };
        self.key_ends.insert(end.into());
        let is_there = is_match(BY_END, &format!(r#"{}":{value}"#, regex::escape(end)));
        Some(format!("(Len({BY_END}) > 0 and {is_there})"))
    }

    /// Returns where the event's attribute, or with no key its name, is copied to.
    fn copy_from_event(&mut self, name: &str, key: Option<&str>) -> String {
        let copy = attribute(&format!("{EVENT_COPY}{name}/{}", key.unwrap_or_default()));
        let value = match key {
            Some(key) => format!("spanevent.attributes[{}]", literal(key)),
            None => "spanevent.name".into(),
        };
        let is_named = format!("spanevent.name == {}", literal(name));
        self.on_events
            .add(&format!("set({copy}, {value})"), &[is_named]);
        copy
    }
}
