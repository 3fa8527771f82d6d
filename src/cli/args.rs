//! Commands and options.

use std::ffi::OsString;
use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};

use crate::base::units::{parse_amount, parse_duration};
use crate::base::{Nanos, now};
use crate::classify::findings::RuleId;
use crate::query::Order;
use crate::report::check::FailOn;
use crate::report::evidence::Form;
use crate::report::export::{Format, Table};

const EXAMPLES: &str = "Examples:
  tracetail demo                                 the explorer on a built-in recording
  tracetail spans.jsonl                          follow a file, or a folder
  python agent.py | tracetail -                  follow a console exporter
  tracetail run --check -- pytest                record a program's traces and check them
  tracetail report spans.jsonl --sort cost       what each conversation cost
  tracetail show latest spans.jsonl --turn 3     read one turn

Exit status: 0 fine, 1 `check` found something, 2 usage or unreadable input.";

/// tail -f for AI agent traces: conversations, turns, retries and true token counts.
///
/// With paths and no command, opens the explorer and follows them. If the output is no terminal, prints the report.
#[derive(Parser)]
#[command(name = "tracetail", version, after_help = EXAMPLES, arg_required_else_help = true, max_term_width = 110)]
#[command(override_usage = "tracetail [OPTIONS] <PATH>...\n       tracetail [OPTIONS] <COMMAND>")]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    /// Files or folders of spans; - is standard input
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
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
    /// The runtime's own event log, to hold the spans against
    #[arg(long, global = true, value_name = "FILE")]
    pub events: Vec<PathBuf>,
    /// Only the conversations that match, as in 'tool:search failed tokens>10k'
    #[arg(long = "where", global = true, value_name = "QUERY", allow_hyphen_values = true)]
    pub filter: Option<String>,
    /// Leave out the traces that ended before this: an age such as 2h, or a date and time
    #[arg(long, global = true, value_name = "WHEN", value_parser = parse_since)]
    pub since: Option<Nanos>,
    /// Which rules apply
    #[arg(long, global = true, ignore_case = true, hide_possible_values = true, value_name = "default|strict")]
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
    /// Stop reading at this much memory, such as 4G [default: half the RAM]
    #[arg(long, global = true, value_name = "SIZE", value_parser = parse_amount)]
    pub max_memory: Option<f64>,
    /// The settings file [default: the nearest tracetail.toml, then the user's]
    #[arg(long, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Draw with ASCII characters only
    #[arg(long, global = true)]
    pub ascii: bool,
}

#[derive(Args)]
pub struct Paths {
    /// Files or folders of spans; - is standard input
    #[arg(value_name = "PATH", required = true)]
    pub paths: Vec<PathBuf>,
}

#[derive(Args)]
pub struct Gate {
    /// The least that fails the check
    #[arg(long, default_value = "error", ignore_case = true, value_name = "LEVEL")]
    pub fail_on: FailOn,
    /// Findings to leave out
    #[arg(long, value_name = "CODE", value_delimiter = ',', value_parser = RuleId::parse)]
    pub ignore: Vec<RuleId>,
    /// Pass even if some records could not be read
    #[arg(long)]
    pub allow_skipped: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Open the explorer on a built-in recording, replayed live
    Demo,
    /// Print conversations and totals
    #[command(after_help = "Example:\n  tracetail report spans.jsonl --json --totals | jq .totals.input_tokens")]
    Report(Report),
    /// Print the findings with their fixes, and fail on errors
    #[command(
        after_help = "Example:\n  tracetail check traces/ --fail-on warning --ignore ordinal-gap --junit check.xml"
    )]
    Check(Check),
    /// Print one conversation as a transcript, or save it as Markdown or OTLP
    #[command(
        after_help = "Examples:\n  tracetail show trip-4812 spans.jsonl\n  tracetail show latest spans.jsonl --turn 3 --out bug.jsonl --no-content"
    )]
    Show(Show),
    /// Write accepted and quarantined spans to two OTLP/JSON-lines files
    #[command(after_help = "Example:\n  tracetail split spans.jsonl --accepted clean.jsonl --dead-letter dead.jsonl")]
    Split(Split),
    /// Print the same gate as an OpenTelemetry Collector configuration
    CollectorConfig,
    /// Write classified rows as CSV, JSON lines or Parquet
    #[command(after_help = "Example:\n  tracetail export spans.jsonl --table turns --out turns.parquet")]
    Export(Export),
    /// Compare two runs, or two conversations
    #[command(
        after_help = "Examples:\n  tracetail diff before.jsonl after.jsonl\n  tracetail diff support-76 support-77 spans.jsonl"
    )]
    Diff(Diff),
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
    Listen(Listen),
    /// Run a program with its OTLP exporter pointed here
    #[command(after_help = "Example:\n  tracetail run --content --out run.jsonl -- python agent.py")]
    Run(Run),
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the manual page
    Man,
}

#[derive(Args)]
pub struct Report {
    #[command(flatten)]
    pub input: Paths,
    /// As JSON
    #[arg(long)]
    pub json: bool,
    /// Do all the work, and print only the totals
    #[arg(long)]
    pub totals: bool,
    /// Put the greatest first [default: by start time]
    #[arg(long, default_value = "time", hide_default_value = true, ignore_case = true, value_name = "BY")]
    pub sort: Order,
}

#[derive(Args)]
pub struct Check {
    #[command(flatten)]
    pub input: Paths,
    #[command(flatten)]
    pub gate: Gate,
    /// As JSON
    #[arg(long)]
    pub json: bool,
    /// Also write JUnit XML to this file; - prints only that
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
}

#[derive(Args)]
pub struct Show {
    /// Its id, or the start of it, or `latest`
    pub conversation: String,
    #[command(flatten)]
    pub input: Paths,
    /// Only the turn with this number
    #[arg(long, value_name = "N")]
    pub turn: Option<u32>,
    /// Save to this file: Markdown if it ends in .md, else OTLP
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
    /// The form to save or print, whatever the file is called
    #[arg(long, ignore_case = true)]
    pub format: Option<Form>,
    /// Leave out messages, arguments, results and error messages
    #[arg(long)]
    pub no_content: bool,
    /// Replace the file if it exists
    #[arg(long)]
    pub force: bool,
}

#[derive(Args)]
pub struct Split {
    #[command(flatten)]
    pub input: Paths,
    /// Where the accepted spans go
    #[arg(long, value_name = "FILE")]
    pub accepted: PathBuf,
    /// Where the quarantined spans go
    #[arg(long, value_name = "FILE")]
    pub dead_letter: PathBuf,
    /// Replace the files if they exist
    #[arg(long)]
    pub force: bool,
}

#[derive(Args)]
pub struct Export {
    #[command(flatten)]
    pub input: Paths,
    /// What a row is
    #[arg(long, default_value = "spans", ignore_case = true)]
    pub table: Table,
    /// A .csv, .jsonl or .parquet file; - is standard output
    #[arg(long, value_name = "FILE")]
    pub out: PathBuf,
    /// The format, whatever the file is called
    #[arg(long, ignore_case = true)]
    pub format: Option<Format>,
    /// Add messages, arguments, results and error messages
    #[arg(long)]
    pub content: bool,
    /// Replace the file if it exists
    #[arg(long)]
    pub force: bool,
}

#[derive(Args)]
pub struct Diff {
    /// A file or folder; or, with PATH, a conversation
    pub a: PathBuf,
    /// The same for the other side
    pub b: PathBuf,
    /// Where the two conversations are
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// As JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Listen {
    /// The file to append to [default: a new one in the user's state folder]
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
    /// The address for OTLP/HTTP
    #[arg(long, default_value = "127.0.0.1:4318", value_name = "ADDR", value_parser = parse_address)]
    pub http: SocketAddr,
    /// The address for OTLP/gRPC
    #[arg(long, default_value = "127.0.0.1:4317", value_name = "ADDR", value_parser = parse_address)]
    pub grpc: SocketAddr,
    /// The bearer token that clients must send
    #[arg(long, env = "TRACETAIL_TOKEN", hide_env_values = true)]
    pub token: Option<String>,
    /// Allow an address beyond this machine without a token
    #[arg(long)]
    pub insecure: bool,
    /// Only record
    #[arg(long)]
    pub headless: bool,
}

#[derive(Args)]
pub struct Run {
    /// The file to append to [default: a new one in the user's state folder]
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
    /// Switch on the capture of messages
    #[arg(long)]
    pub content: bool,
    /// Check the file afterwards
    #[arg(long)]
    pub check: bool,
    #[command(flatten)]
    pub gate: Gate,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    pub command: Vec<OsString>,
}

/// A port alone is one on this machine.
fn parse_address(text: &str) -> Result<SocketAddr, String> {
    let address = text.trim_start_matches(':').parse::<u16>().map_or(text.into(), |port| format!("127.0.0.1:{port}"));
    let found = address.to_socket_addrs().ok().and_then(|found| found.min_by_key(SocketAddr::is_ipv6));
    found.ok_or_else(|| "an address is a port, or a host and a port, such as 127.0.0.1:4318".into())
}

/// A time with no offset is local.
fn parse_since(text: &str) -> Result<Nanos, String> {
    let local = || {
        text.parse::<jiff::civil::DateTime>()
            .ok()?
            .to_zoned_datetime(jiff::tz::TimeZone::system())
            .ok()
            .map(|time| time.timestamp())
    };
    match text.parse::<jiff::Timestamp>().ok().or_else(local) {
        Some(time) => Ok(time.as_nanosecond().try_into().unwrap_or(0)),
        None => Ok(now()
            .saturating_sub(parse_duration(text).map_err(|error| error + ", nor a time such as 2027-01-04T09:30")?)),
    }
}
