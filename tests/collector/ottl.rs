//! A model of the part of OTTL that the configuration uses, written from the language's documentation.
//! It panics on anything else, and wherever the Collector would report an error.

use std::collections::VecDeque;

use regex::Regex;
use serde_json::Value as Json;

/// The names of a path, then its key if it has one.
pub type Path = Vec<String>;

pub enum Value {
    Literal(Json),
    Path(Path),
    Len(Path),
}

pub enum Condition {
    Any(Vec<Condition>),
    All(Vec<Condition>),
    Not(Box<Condition>),
    IsMatch(Path, Regex),
    Compare(Value, String, Value),
}

enum Editor {
    Set(Value),
    DeleteKey(String),
    /// Whether the keys that match stay, or the others.
    Filter(Regex, bool),
}

pub struct Statement {
    target: Path,
    editor: Editor,
    condition: Condition,
}

struct Tokens(VecDeque<String>);

impl Tokens {
    fn of(text: &str) -> Self {
        let token = Regex::new(r#""(\\.|[^\\"])*"|[=!]=|\w+|\S"#).unwrap();
        Self(
            token
                .find_iter(text)
                .map(|found| found.as_str().to_owned())
                .collect(),
        )
    }

    fn next(&mut self) -> String {
        self.0.pop_front().expect("the statement ends early")
    }

    fn takes(&mut self, token: &str) -> bool {
        self.0.pop_front_if(|next| next == token).is_some()
    }

    fn expect(&mut self, token: &str) {
        assert_eq!(self.next(), token);
    }

    fn string(&mut self) -> String {
        serde_json::from_str(&self.next()).unwrap()
    }

    fn path(&mut self) -> Path {
        let mut path = vec![self.next()];
        while self.takes(".") {
            path.push(self.next());
        }
        let known = [
            "span.name",
            "span.attributes",
            "span.cache",
            "instrumentation_scope.name",
        ];
        assert!(known.contains(&path.join(".").as_str()), "{path:?}");
        if self.takes("[") {
            path.push(self.string());
            self.expect("]");
        }
        path
    }

    fn value(&mut self) -> Value {
        if self.takes("nil") {
            Value::Literal(Json::Null)
        } else if self.takes("Len") {
            self.expect("(");
            let path = self.path();
            self.expect(")");
            Value::Len(path)
        } else if self.0[0].starts_with(char::is_alphabetic) {
            Value::Path(self.path())
        } else {
            Value::Literal(serde_json::from_str(&self.next()).unwrap())
        }
    }

    fn joined(&mut self, word: &str, part: impl Fn(&mut Self) -> Condition) -> Vec<Condition> {
        let mut parts = vec![part(self)];
        while self.takes(word) {
            parts.push(part(self));
        }
        parts
    }

    fn condition(&mut self) -> Condition {
        Condition::Any(self.joined("or", |tokens| {
            Condition::All(tokens.joined("and", Self::term))
        }))
    }

    fn term(&mut self) -> Condition {
        let is_negated = self.takes("not");
        let term = if self.takes("false") {
            Condition::Any(Vec::new())
        } else if self.takes("(") {
            let inner = self.condition();
            self.expect(")");
            inner
        } else if self.takes("IsMatch") {
            self.expect("(");
            let path = self.path();
            self.expect(",");
            let pattern = Regex::new(&self.string()).unwrap();
            self.expect(")");
            Condition::IsMatch(path, pattern)
        } else {
            Condition::Compare(self.value(), self.next(), self.value())
        };
        if is_negated {
            Condition::Not(Box::new(term))
        } else {
            term
        }
    }
}

fn get<'c>(path: &Path, context: &'c Json) -> &'c Json {
    path.iter().fold(context, |value, name| &value[name])
}

impl Value {
    fn get(&self, context: &Json) -> Json {
        match self {
            Self::Literal(value) => value.clone(),
            Self::Path(path) => get(path, context).clone(),
            Self::Len(path) => get(path, context)
                .as_object()
                .expect("Len of no map")
                .len()
                .into(),
        }
    }
}

impl Condition {
    fn holds(&self, context: &Json) -> bool {
        match self {
            Self::Any(parts) => parts.iter().any(|part| part.holds(context)),
            Self::All(parts) => parts.iter().all(|part| part.holds(context)),
            Self::Not(inner) => !inner.holds(context),
            Self::IsMatch(path, pattern) => match get(path, context) {
                Json::Null => false,
                Json::String(text) => pattern.is_match(text),
                other => pattern.is_match(&other.to_string()),
            },
            Self::Compare(left, operator, right) => {
                match (left.get(context), operator.as_str(), right.get(context)) {
                    (left, "==", right) => left == right,
                    (left, "!=", right) => left != right,
                    (left, ">", right) => left.as_u64() > right.as_u64(),
                    _ => panic!("unknown operator {operator}"),
                }
            }
        }
    }
}

impl Statement {
    pub fn parse(text: &str) -> Self {
        let mut tokens = Tokens::of(text);
        let name = tokens.next();
        tokens.expect("(");
        let target = tokens.path();
        tokens.expect(",");
        let editor = match name.as_str() {
            "set" => Editor::Set(tokens.value()),
            "delete_key" => Editor::DeleteKey(tokens.string()),
            "keep_matching_keys" => Editor::Filter(Regex::new(&tokens.string()).unwrap(), true),
            "delete_matching_keys" => Editor::Filter(Regex::new(&tokens.string()).unwrap(), false),
            _ => panic!("unknown editor {name}"),
        };
        tokens.expect(")");
        let condition = if tokens.takes("where") {
            tokens.condition()
        } else {
            Condition::All(Vec::new())
        };
        assert!(tokens.0.is_empty(), "text after the end of {text}");
        Self {
            target,
            editor,
            condition,
        }
    }

    pub fn run(&self, context: &mut Json) {
        if !self.condition.holds(context) {
            return;
        }
        let value = if let Editor::Set(value) = &self.editor {
            value.get(context)
        } else {
            Json::Null
        };
        let target = self
            .target
            .iter()
            .fold(context, |value, name| &mut value[name]);
        match &self.editor {
            Editor::Set(_) => *target = value,
            Editor::DeleteKey(key) => {
                drop(target.as_object_mut().expect("no map").shift_remove(key))
            }
            Editor::Filter(pattern, stays) => {
                target
                    .as_object_mut()
                    .expect("no map")
                    .retain(|key, _| pattern.is_match(key) == *stays);
            }
        }
    }
}
