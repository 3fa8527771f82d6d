//! What a tool is for, as far as its name tells.

use super::wording::words;

/// Whether it is meant to wait, for a while or for a person.
pub fn is_waiting(tool: &str) -> bool {
    const SIGNS: [&str; 8] = [
        "approval",
        "askuser",
        "await",
        "human",
        "planmode",
        "sleep",
        "userinput",
        "wait",
    ];
    let words = words(tool);
    let pairs = words.windows(2).map(<[String]>::concat);
    let mut signs = words.iter().cloned().chain(pairs);
    signs.any(|sign| SIGNS.contains(&sign.as_str()))
}

/// Whether it only holds the model's thoughts, and so changes nothing.
pub fn is_thinking(tool: &str) -> bool {
    const NAMES: [&str; 9] = [
        "reflect",
        "scratchpad",
        "sequentialthinking",
        "think",
        "thinking",
        "thinktool",
        "todowrite",
        "updateplan",
        "writetodos",
    ];
    let without_server = tool.rsplit("__").next().unwrap_or(tool);
    let letters = without_server.bytes().filter(u8::is_ascii_alphanumeric);
    let letters = letters.map(|letter| letter.to_ascii_lowercase());
    NAMES.iter().any(|name| letters.clone().eq(name.bytes()))
}
