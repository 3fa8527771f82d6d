//! What a shell command runs, as far as that tells how to take its exit code.

use serde_json::Value as Json;

/// The arguments that hold a command.
pub const KEYS: [&str; 2] = ["command", "cmd"];

/// These exit with 1 to say "no match" or "they differ".
const QUESTIONS: [&str; 16] = [
    "grep", "egrep", "fgrep", "zgrep", "pgrep", "rg", "ag", "ack", "diff", "cmp", "test", "[",
    "[[", "which", "git grep", "git diff",
];
/// These only run the command that follows them.
const WRAPPERS: [&str; 8] = [
    "bash", "sh", "zsh", "sudo", "env", "time", "timeout", "xargs",
];

/// Whether an exit code of 1 from this call is an answer, and no failure.
pub fn is_question(tool: &str, arguments: &Json) -> bool {
    let given = KEYS.iter().find_map(|key| arguments.get(key));
    let line = match given.unwrap_or(arguments) {
        Json::String(line) => line.clone(),
        Json::Array(words) => {
            let words: Vec<_> = words.iter().filter_map(Json::as_str).collect();
            words.join(" ")
        }
        _ => String::new(),
    };
    let asks = |command: &str| {
        let job = job_of(command);
        let program = job.split(' ').next().unwrap_or_default();
        QUESTIONS.contains(&program) || QUESTIONS.contains(&job.as_str())
    };
    // A line exits with the code of its last command.
    commands(&line).last().is_some_and(|last| asks(last))
        || given.is_none() && tool.eq_ignore_ascii_case("grep")
}

/// What a line is run for, whatever its flags and files: `pytest`, `cargo test`.
pub fn job(line: &str) -> Option<String> {
    let mut jobs = commands(line).into_iter().map(job_of);
    let is_preparation = |job: &str| {
        let program = job.split(' ').next().unwrap_or_default();
        matches!(program, "" | "cd" | "export" | "source" | ".")
    };
    jobs.find(|job| !is_preparation(job))
}

/// The program, and the word after it if that may be a subcommand.
fn job_of(command: &str) -> String {
    let is_setting = |word: &str| {
        word.is_empty()
            || word.contains('=')
            || word.starts_with(|sign: char| sign == '-' || sign.is_ascii_digit())
    };
    let words = command.split([' ', '\t', ',', '(', ')', '"', '\'']);
    let mut words = words.filter(|word| !is_setting(word));
    let program = words
        .by_ref()
        .filter_map(|path| path.rsplit('/').next())
        .find(|program| !WRAPPERS.contains(program))
        .unwrap_or_default();
    match words.next().filter(|word| !word.contains(['/', '.'])) {
        Some(subcommand) => format!("{program} {subcommand}"),
        None => program.into(),
    }
}

/// Those of a list or a pipeline.
fn commands(line: &str) -> Vec<&str> {
    let (mut quote, mut previous) = (None, ' ');
    let ends_command = |sign: char| {
        let before = std::mem::replace(&mut previous, sign);
        match (quote, sign) {
            _ if before == '\\' => {}
            (None, '"' | '\'') => quote = Some(sign),
            (None, '|' | ';' | '\n') => return true,
            (None, '&') => return before != '>',
            (Some(open), _) if open == sign => quote = None,
            _ => {}
        }
        false
    };
    let commands = line.split(ends_command);
    commands.filter(|text| !text.trim().is_empty()).collect()
}
