//! What can be told of a program before it starts. Libraries disagree on some variables, so this chooses among them.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

/// These start the program that one of their arguments names.
const LAUNCHERS: [&str; 12] = [
    "npx", "bunx", "pnpm", "yarn", "env", "sh", "bash", "zsh", "timeout", "time", "nice", "nohup",
];
const JAVASCRIPT: [&str; 9] = [
    "node", "npm", "npx", "pnpm", "yarn", "tsx", "bun", "bunx", "deno",
];
/// These run a program in the project's own Python environment.
const PYTHON_PROJECT_TOOLS: [&str; 3] = ["uv", "poetry", "pdm"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CodingAgent {
    ClaudeCode,
    Codex,
    GeminiCli,
}

impl CodingAgent {
    /// By its command, or its npm package with any version.
    fn named(word: &str) -> Option<Self> {
        let name = word.rsplit(['/', '\\']).next()?;
        let name = name.split('@').next()?;
        match name.trim_end_matches(".exe").trim_end_matches(".cmd") {
            "claude" | "claude-code" => Some(Self::ClaudeCode),
            "codex" => Some(Self::Codex),
            "gemini" | "gemini-cli" => Some(Self::GeminiCli),
            _ => None,
        }
    }
}

#[derive(Default)]
pub struct CommandTraits {
    pub is_javascript: bool,
    pub agent: Option<CodingAgent>,
    /// How many words of the command come before the agent's own arguments, unless it is inside a script.
    pub agent_arguments_at: Option<usize>,
    /// What is installed in its Python environment, as in `mlflow_tracing`.
    pub python_packages: Vec<String>,
}

impl CommandTraits {
    /// `words` are the command and its arguments.
    pub fn of(words: &[OsString]) -> Self {
        let Some(command) = words.first() else {
            return Self::default();
        };
        let name = bare_name(command);
        let mut traits = Self {
            is_javascript: JAVASCRIPT.contains(&name),
            python_packages: python_prefix(command).map_or_else(Vec::new, |at| packages_in(&at)),
            ..Self::default()
        };
        let candidates = if LAUNCHERS.contains(&name) {
            words
        } else {
            &words[..1]
        };
        for (at, word) in candidates.iter().enumerate() {
            let word = word.to_string_lossy();
            if let Some(agent) = CodingAgent::named(&word) {
                traits.agent = Some(agent);
                traits.agent_arguments_at = Some(at + 1);
                break;
            }
            traits.agent = word.split_whitespace().next().and_then(CodingAgent::named);
            if traits.agent.is_some() {
                break;
            }
        }
        traits
    }

    fn has(&self, package: &str) -> bool {
        self.python_packages.iter().any(|name| name == package)
    }

    /// Whether messages are switched on by `true`, which most of Python's instrumentations refuse.
    pub fn captures_by_true(&self) -> bool {
        if self.is_javascript {
            // Google's ADK takes `true` to mean log records, and sends none.
            return in_project("node_modules/@google/adk").is_none();
        }
        self.has("openlit")
            || self.has("elastic_opentelemetry_instrumentation_openai")
            || self.has("opentelemetry_instrumentation_botocore")
                && !self.has("opentelemetry_util_genai")
    }

    /// Without the rest of MLflow, its tracing package sends no span once there is an endpoint for metrics.
    pub fn fails_on_metrics(&self) -> bool {
        self.has("mlflow_tracing") && !self.has("mlflow_skinny")
    }
}

fn bare_name(command: &OsStr) -> &str {
    let stem = Path::new(command).file_stem();
    stem.and_then(OsStr::to_str).unwrap_or_default()
}

/// The nearest folder of this name, here or above.
fn in_project(name: &str) -> Option<PathBuf> {
    let here = std::env::current_dir().ok()?;
    let mut candidates = here.ancestors().map(|folder| folder.join(name));
    candidates.find(|candidate| candidate.is_dir())
}

/// The root of the Python environment that a command would run in.
fn python_prefix(command: &OsStr) -> Option<PathBuf> {
    if PYTHON_PROJECT_TOOLS.contains(&bare_name(command)) {
        return in_project(".venv");
    }
    // Links are not resolved, since an environment's `python` is one to the system's.
    let prefix = which::which(command).ok()?.parent()?.parent()?.to_owned();
    match std::env::var_os("VIRTUAL_ENV") {
        Some(active) if !prefix.join("pyvenv.cfg").exists() => Some(active.into()),
        _ => Some(prefix),
    }
}

fn packages_in(prefix: &Path) -> Vec<String> {
    let mut sites = vec![prefix.join("Lib/site-packages")];
    for name in names_in(&prefix.join("lib")) {
        if name.starts_with("python") {
            sites.push(prefix.join("lib").join(name).join("site-packages"));
        }
    }
    let mut packages = Vec::new();
    for name in sites.iter().flat_map(|site| names_in(site)) {
        if name.ends_with(".dist-info")
            && let Some((package, _version)) = name.split_once('-')
        {
            packages.push(package.to_lowercase());
        }
    }
    packages
}

fn names_in(folder: &Path) -> Vec<String> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries
        .filter_map(|entry| entry.file_name().into_string().ok())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn agent_of(words: &[&str]) -> (Option<CodingAgent>, Option<usize>) {
        let traits = CommandTraits::of(&words.iter().map(OsString::from).collect::<Vec<_>>());
        (traits.agent, traits.agent_arguments_at)
    }

    #[test]
    fn a_coding_agent_is_known_behind_a_launcher() {
        let by_npx = agent_of(&["npx", "-y", "@openai/codex@0.99.1", "exec"]);
        assert_eq!(by_npx, (Some(CodingAgent::Codex), Some(3)));
        let in_a_script = agent_of(&["sh", "-c", "claude -p hello"]);
        assert_eq!(in_a_script, (Some(CodingAgent::ClaudeCode), None));
    }

    #[test]
    fn an_argument_of_another_program_names_no_coding_agent() {
        assert_eq!(agent_of(&["python", "agent.py", "gemini"]), (None, None));
    }
}
