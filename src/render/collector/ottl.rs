//! Writes OTTL inside YAML, so that any key or pattern stays text in both.

/// A regular expression for any value that is neither nil nor empty.
pub const ANYTHING: &str = "(?s).";

/// The items of a YAML list.
#[derive(Default)]
pub struct Statements(String);

impl Statements {
    pub fn comment(&mut self, text: &str) {
        self.line(&format!("# {text}"));
    }

    /// Calls the editor where all the conditions hold. A block scalar has no escapes, so the statement reads as OTTL.
    pub fn add(&mut self, editor: &str, conditions: &[String]) {
        self.line("- >-");
        self.line(&format!("  {editor}"));
        for (index, condition) in conditions.iter().enumerate() {
            let word = if index == 0 { "where" } else { "and" };
            self.line(&format!("  {word} {condition}"));
        }
    }

    pub fn append(&mut self, later: Self) {
        self.0 += &later.0;
    }

    fn line(&mut self, text: &str) {
        // The Collector expands a single `$`.
        self.0 += &format!("          {}\n", text.replace('$', "$$"));
    }

    /// As an item of `trace_statements`, which must not be empty.
    pub fn group(self, context: &str) -> String {
        if self.0.is_empty() {
            return String::new();
        }
        format!(
            "      - context: {context}\n        statements:\n{}",
            self.0
        )
    }
}

pub fn attribute(key: &str) -> String {
    format!("span.attributes[{}]", literal(key))
}

pub fn is_match(path: &str, pattern: &str) -> String {
    format!("IsMatch({path}, {})", literal(pattern))
}

pub fn any(conditions: impl IntoIterator<Item = String>) -> String {
    match conditions.into_iter().collect::<Vec<_>>().as_slice() {
        [] => "false".into(),
        [only] => only.clone(),
        several => format!("({})", several.join(" or ")),
    }
}

/// A regular expression.
pub fn one_of(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let words = words.into_iter().map(|word| regex::escape(word.as_ref()));
    format!("({})", words.collect::<Vec<_>>().join("|"))
}

/// OTTL reads strings as Go does, which knows every escape that serde_json writes. JSON leaves a few characters bare
/// that YAML rejects or takes for a line break.
pub fn literal(text: &str) -> String {
    let escape = |letter: char| match letter {
        '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
            format!(r"\u{:04x}", u32::from(letter))
        }
        _ => letter.into(),
    };
    let json = serde_json::Value::from(text).to_string();
    json.chars().map(escape).collect()
}
