//! Commands and options.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};

use super::check::CheckArgs;
use super::diff::DiffArgs;
use super::export::ExportArgs;
use super::input::Paths;
use super::mcp::McpArgs;
use super::receive::{ListenArgs, RunArgs};
use super::report::ReportArgs;
use super::show::ShowArgs;
use super::split::SplitArgs;
use super::triage::TriageArgs;
use crate::answer::Moment;
use crate::base::Nanos;
use crate::base::units::{parse_amount, parse_duration};
use crate::rules::RuleId;

const EXAMPLES: &str = "Examples:
  tracetail --agents                             follow your coding agents' own logs
  tracetail run --watch -- python agent.py       record a program, and explore it as it runs
  tracetail spans.jsonl                          follow a file, or a folder
  tracetail triage spans.jsonl                   what is wrong with the agent
  tracetail report spans.jsonl --by model        what it cost
  tracetail show latest spans.jsonl --turn 3     read one turn
  tracetail demo                                 the explorer on a built-in recording

Exit status: 0 fine, 1 `check` found something, 2 usage or unreadable input.";

/// tail -f for AI agent traces: conversations, turns, retries and true token counts.
///
/// With paths and no command, opens the explorer and follows them. If the output is no terminal, prints the report.
#[derive(Parser)]
#[command(name = "tracetail", version, after_help = EXAMPLES, max_term_width = 110)]
#[command(override_usage = "tracetail [OPTIONS] [PATH]...\n       tracetail [OPTIONS] <COMMAND>")]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub input: Paths,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Profile {
    /// What real frameworks emit, dialects included
    Default,
    /// A narrow list of keys for each operation, for teams that own their emitter
    Strict,
}

#[derive(Args)]
#[command(next_help_heading = "Reading")]
pub struct Common {
    /// The runtime's own event log, to compare the spans with
    #[arg(long, global = true, value_name = "FILE")]
    pub events: Vec<PathBuf>,
    /// Only the conversations that match, as in 'tool:search failed tokens>10k'
    #[arg(
        long = "where",
        global = true,
        value_name = "QUERY",
        allow_hyphen_values = true
    )]
    pub filter: Option<String>,
    /// Leave out the traces that ended before this: a date and time, or an age such as 2h, which moves while following
    #[arg(long, global = true, value_name = "WHEN", value_parser = Moment::start_of)]
    pub since: Option<Moment>,
    /// Which rules apply
    #[arg(
        long,
        global = true,
        ignore_case = true,
        hide_possible_values = true,
        value_name = "default|strict"
    )]
    pub profile: Option<Profile>,
    /// The attribute that holds the conversation id
    #[arg(long, global = true, value_name = "KEY")]
    pub conversation_key: Option<String>,
    /// The attribute that holds the turn's ordinal
    #[arg(long, global = true, value_name = "KEY")]
    pub ordinal_key: Option<String>,
    /// How long a followed turn may lack its agent span before it is orphaned [default: 2m]
    #[arg(long, global = true, value_name = "TIME", value_parser = parse_duration)]
    pub grace: Option<Nanos>,
    /// Prices of your own models
    #[arg(long, global = true, value_name = "FILE")]
    pub prices: Option<PathBuf>,
    /// At this much memory, such as 4G, a command stops and the explorer lets old conversations go [default: half the RAM]
    #[arg(long, global = true, value_name = "SIZE", value_parser = parse_amount)]
    pub max_memory: Option<f64>,
    /// The settings file [default: the nearest tracetail.toml, then the user's]
    #[arg(long, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Append a log of what tracetail itself does to this file
    #[arg(long, global = true, value_name = "FILE", env = "TRACETAIL_DEBUG_LOG")]
    pub debug_log: Option<PathBuf>,
    /// Draw with ASCII characters only
    #[arg(long, global = true)]
    pub ascii: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Open the explorer on a built-in recording, replayed live
    Demo,
    /// Say what is wrong with the agent, the costliest problem first
    #[command(after_help = "Example:\n  tracetail triage spans.jsonl --json | jq .problems[0]")]
    Triage(TriageArgs),
    /// Print conversations and totals
    #[command(
        after_help = "Example:\n  tracetail report spans.jsonl --json --totals | jq .totals.input_tokens"
    )]
    Report(ReportArgs),
    /// Fail on faults of the instrumentation, and on expectations that are not met
    #[command(
        after_help = "Examples:\n  tracetail check traces/ --fail-on warning --ignore ordinal-gap --junit check.xml\n  tracetail check traces/ --never tool=delete_account --baseline old.json --max-increase cost=20%"
    )]
    Check(CheckArgs),
    /// Print a conversation, a trace or a span as a transcript, or save it as a page, Markdown or OTLP
    #[command(
        after_help = "Examples:\n  tracetail show trip-4812 spans.jsonl --outline\n  tracetail show trip-4812 spans.jsonl --out run.html\n  tracetail show latest spans.jsonl --turn 3 --out bug.jsonl --no-content"
    )]
    Show(ShowArgs),
    /// Write accepted and quarantined spans to two OTLP/JSON-lines files
    #[command(
        after_help = "Example:\n  tracetail split spans.jsonl --accepted clean.jsonl --dead-letter dead.jsonl"
    )]
    Split(SplitArgs),
    /// Print the same gate as an OpenTelemetry Collector configuration
    CollectorConfig,
    /// Write classified rows as CSV, JSON lines or Parquet
    #[command(
        after_help = "Example:\n  tracetail export spans.jsonl --table turns --out turns.parquet"
    )]
    Export(ExportArgs),
    /// Say why two runs, or two conversations, differ
    #[command(
        after_help = "Examples:\n  tracetail diff before.jsonl after.jsonl\n  tracetail diff support-76 support-77 spans.jsonl"
    )]
    Diff(DiffArgs),
    /// Answer a coding agent's questions over MCP, on standard input and output
    #[command(after_help = "Example:\n  claude mcp add tracetail -- tracetail mcp traces/")]
    Mcp(McpArgs),
    /// Explain a finding: its meaning, an example and the fix
    Explain {
        /// The finding's code; with none, all are listed
        #[arg(value_parser = RuleId::parse)]
        code: Option<RuleId>,
        /// All of them, as the manual's page
        #[arg(long, conflicts_with = "code")]
        markdown: bool,
    },
    /// Receive OTLP, append it to a file and explore it
    Listen(ListenArgs),
    /// Run a program with its OTLP exporter pointed here
    #[command(
        after_help = "Example:\n  tracetail run --content --out run.jsonl -- python agent.py"
    )]
    Run(RunArgs),
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the manual page
    Man,
}
