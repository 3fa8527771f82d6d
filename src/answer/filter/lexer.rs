//! From what the user typed to tokens.

use std::cmp::Ordering::{self, Equal, Greater, Less};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token<'t> {
    Open,
    Close,
    And,
    Or,
    Not,
    Word(Word<'t>),
}

/// A term as it was typed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Word<'t> {
    pub field: Option<(&'t str, Operator)>,
    pub value: &'t str,
    pub is_quoted: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Contains,
    Is,
    IsNot,
    /// The sides of a number that are wanted.
    Compares(&'static [Ordering]),
}

/// Each comes before those that it starts with.
const OPERATORS: [(&str, Operator); 7] = [
    (">=", Operator::Compares(&[Greater, Equal])),
    ("<=", Operator::Compares(&[Less, Equal])),
    ("!=", Operator::IsNot),
    (">", Operator::Compares(&[Greater])),
    ("<", Operator::Compares(&[Less])),
    ("=", Operator::Is),
    (":", Operator::Contains),
];

pub fn tokens(text: &str) -> Result<Vec<Token<'_>>, String> {
    let mut tokens = Vec::new();
    let mut open_groups = 0;
    let mut rest = text.trim_start();
    while let Some(first) = rest.chars().next() {
        let is_sign = matches!(first, '-' | '!') && !tokens.ends_with(&[Token::Not]);
        let (token, after) = match first {
            '(' => (Token::Open, &rest[1..]),
            ')' if open_groups > 0 => (Token::Close, &rest[1..]),
            _ if is_sign && rest[1..].starts_with(|next: char| !next.is_whitespace()) => {
                (Token::Not, &rest[1..])
            }
            _ if is_sign => return Err(format!("`{first}` needs a term after it")),
            _ => word(rest, open_groups > 0)?,
        };
        match token {
            Token::Open => open_groups += 1,
            Token::Close => open_groups -= 1,
            _ => {}
        }
        tokens.push(token);
        rest = after.trim_start();
    }
    Ok(tokens)
}

/// The word at the start of `text`, and what follows it.
fn word(text: &str, is_in_group: bool) -> Result<(Token<'_>, &str), String> {
    let (field, text) = match field(text) {
        Some((name, operator, after)) => (Some((name, operator)), after),
        None => (None, text),
    };
    let is_quoted = text.starts_with('"');
    let (value, after) = if is_quoted {
        text[1..].split_once('"').ok_or("the quote is not closed")?
    } else {
        text.split_at(bare_length(text, is_in_group))
    };
    let token = match value {
        "AND" if field.is_none() && !is_quoted => Token::And,
        "OR" if field.is_none() && !is_quoted => Token::Or,
        "NOT" if field.is_none() && !is_quoted => Token::Not,
        _ => Token::Word(Word {
            field,
            value,
            is_quoted,
        }),
    };
    Ok((token, after))
}

/// A name and its operator, and what follows them.
fn field(text: &str) -> Option<(&str, Operator, &str)> {
    let is_of_name = |sign: char| sign.is_ascii_alphanumeric() || matches!(sign, '_' | '.' | '-');
    let (name, after) = text.split_at(text.find(|sign| !is_of_name(sign))?);
    let is_name = name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_');
    // An address is no field.
    if !is_name || after.starts_with("://") {
        return None;
    }
    let mut operators = OPERATORS.into_iter();
    operators.find_map(|(signs, operator)| Some((name, operator, after.strip_prefix(signs)?)))
}

/// A value without quotes ends at a space, or at the parenthesis that closes its group: `f(x)` is one word.
fn bare_length(text: &str, is_in_group: bool) -> usize {
    let mut own_parentheses = 0;
    for (at, sign) in text.char_indices() {
        match sign {
            '(' => own_parentheses += 1,
            ')' if own_parentheses > 0 => own_parentheses -= 1,
            ')' if is_in_group => return at,
            _ if sign.is_whitespace() => return at,
            _ => {}
        }
    }
    text.len()
}
