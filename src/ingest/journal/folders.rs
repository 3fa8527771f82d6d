//! Where the programs keep their logs, and which of the files there are logs.

use std::env;
use std::path::{Path, PathBuf};

use super::Program;

/// The folders of logs that exist, by the programs' own variables or else in the home folder.
pub fn usual_folders() -> Vec<(Program, PathBuf)> {
    let variable = |name| {
        env::var_os(name)
            .filter(|value| !value.is_empty())
            .map(PathBuf::from)
    };
    let in_home = |folder| env::home_dir().map(|home| home.join(folder));
    let mut folders = Vec::new();
    let mut add = |program, root: Option<PathBuf>, below: &str| {
        let folder = root
            .map(|root| root.join(below))
            .filter(|folder| folder.is_dir());
        folders.extend(folder.map(|folder| (program, folder)));
    };
    if let Some(root) = variable("CLAUDE_CONFIG_DIR") {
        add(Program::ClaudeCode, Some(root), "projects");
    } else {
        add(Program::ClaudeCode, in_home(".claude"), "projects");
        add(
            Program::ClaudeCode,
            variable("XDG_CONFIG_HOME").or(in_home(".config")),
            "claude/projects",
        );
    }
    for below in ["sessions", "archived_sessions"] {
        add(
            Program::Codex,
            variable("CODEX_HOME").or(in_home(".codex")),
            below,
        );
    }
    add(
        Program::GeminiCli,
        variable("GEMINI_CLI_HOME").or(env::home_dir()),
        ".gemini/tmp",
    );
    match variable("PI_CODING_AGENT_SESSION_DIR") {
        Some(sessions) => add(Program::Pi, Some(sessions), ""),
        None => add(
            Program::Pi,
            variable("PI_CODING_AGENT_DIR").or(in_home(".pi/agent")),
            "sessions",
        ),
    }
    folders
}

/// Whether a file in one of those folders is a log, by its path alone. Beside the logs lie notes, the output of
/// tools and copies of the user's files, which are not to be opened.
pub fn is_log(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let mut folders = path.ancestors().skip(1).filter_map(Path::file_name);
    let is_chat = folders.clone().take(2).any(|folder| folder == "chats");
    let is_beside_chats = !is_chat
        && path
            .ancestors()
            .any(|folder| folder.ends_with(".gemini/tmp"));
    if is_beside_chats
        || folders
            .next()
            .is_some_and(|folder| folder == "tool-results" || folder == "memory")
    {
        return false;
    }
    [".jsonl", ".jsonl.zst", ".jsonl.record"]
        .iter()
        .any(|end| name.ends_with(end))
        || name.starts_with("agent-") && name.ends_with(".meta.json")
        || is_chat && name.ends_with(".json")
}
