//! From tokens to a query.

use std::cmp::Ordering::Equal;
use std::iter::Peekable;

use strum::VariantNames;

use super::lexer::{self, Operator, Token, Word};
use super::term::{Bound, NamedWork, Test};
use super::text::Needle;
use super::{Query, Term};
use crate::answer::Moment;
use crate::answer::keys::{PROJECT_KEYS, USER_KEYS};
use crate::answer::records::Wanted;
use crate::answer::triage::ProblemKind;
use crate::base::text::listing;
use crate::base::units::{parse_amount, parse_duration};
use crate::conversation::Mode;
use crate::dialect::Kind;
use crate::rules::{RuleId, Severity};

/// Each kind of term, as an example and its meaning.
#[rustfmt::skip]
pub const FIELDS: [(&str, &str); 19] = [
    ("lisbon  \"two words\"", "text in ids, names, messages, arguments and results"),
    ("tool:search", "a call of a tool with this in its name; also model: and agent:"),
    ("tool=search", "the same by its whole name; = works in every field"),
    ("failed", "a failure; beside tool:, model: or agent:, one of that very span"),
    ("args.amount>500", "such an argument, or with args: any; beside tool:, of that very call"),
    ("error:timeout", "a failure of this type"),
    ("duration>5s", "a turn this long; beside tool:, model: or agent:, that very span"),
    ("tokens>10k", "a conversation's total; also cost, turns and calls, with > >= < <= ="),
    ("problem:loop", "a problem of this kind"),
    ("score<0.5", "a score, by its value or its label"),
    ("id:trip", "a conversation with this in its id; also project: and user:"),
    ("mode:advisory", "or authoritative"),
    ("rule:orphan", "a finding with this code"),
    ("severity:error", "a finding that is an error, a warning or a note"),
    ("running", "a turn that has not ended"),
    ("since:10m", "active since this age or date; also until:"),
    ("user.id=42", "any attribute of a span, log record or resource; also with > and <"),
    ("-term", "the opposite of any term; ! does the same"),
    ("(a OR b) c", "either of two terms, and a third"),
];

/// The fields that are no attributes.
const NAMES: [&str; 15] = [
    "tool", "model", "agent", "duration", "tokens", "cost", "turns", "calls", "id", "mode", "rule",
    "severity", "since", "until", "problem",
];

/// Parentheses and negations nest no deeper.
const DEEPEST: usize = 32;

type TokenStream<'t> = Peekable<std::vec::IntoIter<Token<'t>>>;

pub fn query(text: &str) -> Result<Query, String> {
    let tokens = lexer::tokens(text)?;
    if tokens.is_empty() {
        return Ok(Query::default());
    }
    alternatives(&mut tokens.into_iter().peekable(), 0)
}

/// `a b OR c`, in which `OR` binds least.
fn alternatives(tokens: &mut TokenStream<'_>, depth: usize) -> Result<Query, String> {
    let mut alternatives = vec![conjunction(tokens, depth)?];
    while tokens.next_if_eq(&Token::Or).is_some() {
        alternatives.push(conjunction(tokens, depth)?);
    }
    Ok(Query::any(alternatives))
}

/// `a b` or `a AND b`.
fn conjunction(tokens: &mut TokenStream<'_>, depth: usize) -> Result<Query, String> {
    let mut operands = vec![operand(tokens, depth)?];
    while !matches!(tokens.peek(), None | Some(Token::Or | Token::Close)) {
        tokens.next_if_eq(&Token::And);
        operands.push(operand(tokens, depth)?);
    }
    Ok(Query::all(operands))
}

fn operand(tokens: &mut TokenStream<'_>, depth: usize) -> Result<Query, String> {
    if depth > DEEPEST {
        return Err(format!("the query nests more than {DEEPEST} deep"));
    }
    match tokens.next() {
        Some(Token::Word(word)) => term(word),
        Some(Token::Not) => Ok(operand(tokens, depth + 1)?.negated()),
        Some(Token::Open) => {
            let group = alternatives(tokens, depth + 1)?;
            tokens.next().ok_or("the parenthesis is not closed")?;
            Ok(group)
        }
        Some(Token::Or) => Err("`OR` needs a term before it".into()),
        Some(Token::And) => Err("`AND` needs a term before it".into()),
        Some(Token::Close) => Err("a term is missing before `)`".into()),
        None => Err("a term is missing at the end".into()),
    }
}

fn term(word: Word<'_>) -> Result<Query, String> {
    let Word { field, value, .. } = word;
    let is_keyword = |keyword: &str| !word.is_quoted && value.eq_ignore_ascii_case(keyword);
    let term = match field {
        None if is_keyword("failed") => Term::Failed,
        None if is_keyword("running") => Term::Running,
        None if value.is_empty() => return Err("the quotes are empty".into()),
        None => Term::Text(Needle::part(value)?),
        // The start of a pasted message, such as `Error:`.
        Some((name, Operator::Contains))
            if value.is_empty() && !NAMES.contains(&name) && !name.contains('.') =>
        {
            Term::Text(Needle::part(name)?)
        }
        Some((name, _)) if value.is_empty() => return Err(format!("`{name}` needs a value")),
        Some((name, Operator::IsNot)) => return Ok(of_field(name, Operator::Is, value)?.negated()),
        Some((name, operator)) => return of_field(name, operator, value),
    };
    Ok(Query::Term(term))
}

fn of_field(name: &str, operator: Operator, value: &str) -> Result<Query, String> {
    let lowercase = name.to_lowercase();
    if NAMES.contains(&lowercase.as_str()) {
        return own_field(&lowercase, operator, value).map(Query::Term);
    }
    if let Some(known) = misspelt(&lowercase, operator, value) {
        return Err(format!(
            "there is no field `{name}`; did you mean `{known}`?"
        ));
    }
    let test = match operator {
        Operator::Compares(_) => Test::Number(bound(operator, signed_amount(value)?)),
        _ => Test::Text(needle(operator, value)?),
    };
    if lowercase == "args" || name.starts_with("args.") {
        let argument = name.strip_prefix("args.").map(String::from);
        return Ok(Query::Term(Term::Arguments(argument, test)));
    }
    let keys = match lowercase.as_str() {
        "project" => &PROJECT_KEYS[..],
        "user" => &USER_KEYS[..],
        _ => &[name],
    };
    let attribute = Query::Term(Term::Attribute(Wanted::new(keys), test.clone()));
    // These may be attributes too.
    let own = match (lowercase.as_str(), name.strip_prefix("score."), test) {
        ("score", _, test) => Term::Score(None, test),
        (_, Some(evaluation), test) => Term::Score(Some(evaluation.into()), test),
        ("error", _, Test::Text(needle)) => Term::Error(needle),
        _ => return Ok(attribute),
    };
    Ok(Query::Any(vec![Query::Term(own), attribute]))
}

/// The field that an unknown name is a slip for. `host=web` is no `cost`, and `pid=7` no `id`.
fn misspelt(name: &str, operator: Operator, value: &str) -> Option<&'static str> {
    NAMES.into_iter().find(|known| {
        *known != "id"
            && strsim::damerau_levenshtein(name, known) == 1
            && own_field(known, operator, value).is_ok()
    })
}

/// `name` is one of [`NAMES`].
fn own_field(name: &str, operator: Operator, value: &str) -> Result<Term, String> {
    let subject = |kind| {
        Ok(Term::Subject(NamedWork {
            kind,
            name: needle(operator, value)?,
            qualifiers: Vec::new(),
        }))
    };
    if let Ok(figure) = name.parse() {
        return Ok(Term::Figure(figure, bound(operator, parse_amount(value)?)));
    }
    match name {
        "duration" => Ok(Term::Duration(bound(
            operator,
            parse_duration(value)? as f64,
        ))),
        _ if matches!(operator, Operator::Compares(_)) => Err(format!("`{name}` takes `:` or `=`")),
        "tool" => subject(Kind::Tool),
        "model" => subject(Kind::Inference),
        "agent" => subject(Kind::Agent),
        "id" => needle(operator, value).map(Term::Id),
        "rule" => RuleId::parse(value).map(Term::Rule),
        "since" => Moment::start_of(value).map(Term::Since),
        "until" => Moment::end_of(value).map(Term::Until),
        "problem" => {
            let kind = choice(name, value, ProblemKind::VARIANTS, |kind| kind)?;
            kind.parse()
                .map(Term::Problem)
                .map_err(|error| error.to_string())
        }
        "mode" => {
            let modes = [Mode::Advisory, Mode::Authoritative];
            choice(name, value, &modes, Mode::name).map(Term::Mode)
        }
        _ => {
            let severities = [Severity::Error, Severity::Warning, Severity::Note];
            choice(name, value, &severities, Severity::name).map(Term::Severity)
        }
    }
}

/// The first of some choices whose name starts with what was typed.
fn choice<T: Copy>(
    field: &str,
    typed: &str,
    choices: &[T],
    name_of: impl Fn(T) -> &'static str,
) -> Result<T, String> {
    let typed = typed.to_lowercase();
    let mut all = choices.iter().copied();
    all.find(|choice| name_of(*choice).starts_with(&typed))
        .ok_or_else(|| {
            let names = listing(choices.iter().copied().map(&name_of));
            format!("the values of `{field}` are {names}")
        })
}

fn needle(operator: Operator, value: &str) -> Result<Needle, String> {
    match operator {
        Operator::Is => Needle::whole(value),
        _ => Needle::part(value),
    }
}

fn bound(operator: Operator, number: f64) -> Bound {
    let sides = match operator {
        Operator::Compares(sides) => sides,
        _ => &[Equal],
    };
    Bound { sides, number }
}

fn signed_amount(text: &str) -> Result<f64, String> {
    match text.strip_prefix('-') {
        Some(size) => parse_amount(size).map(|size| -size),
        None => parse_amount(text),
    }
}
