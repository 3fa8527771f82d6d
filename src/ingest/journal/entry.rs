//! What the rows of every program are translated into.

use memchr::memmem;

use super::Excerpt;
use crate::base::Nanos;
use crate::base::intern::Name;
use crate::ingest::format::Value;

/// Names and ids are cut to this many bytes.
const NAME_LIMIT: usize = 512;

pub struct JournalEntry {
    pub time: Nanos,
    pub event: JournalEvent,
}

#[derive(Clone)]
pub enum JournalEvent {
    /// Names the thread of the entries that follow.
    Header(Box<Header>),
    /// The number of the row that the next entries come from.
    Row(u64),
    /// A row that no fork would copy, so the thread was in use at this time.
    SignOfLife,
    /// The model and service tier of the requests that name none.
    Settings {
        model: Option<Name>,
        tier: Option<Name>,
    },
    Prompt(Box<PromptEntry>),
    /// The next request has started.
    Asking {
        since: Nanos,
    },
    /// A request, or more about the one with its key.
    Request(Box<RequestEntry>),
    /// A request that shows only as a rise of the thread's running total, to this input and output.
    Rise {
        total: [u64; 2],
        request: Box<RequestEntry>,
    },
    /// Words or thoughts of the latest request.
    Said(Utterance),
    /// A tool call of the latest request, or more about the one with its id.
    Call(Box<CallEntry>),
    /// The result of a call that has no id, and is known by its tool and arguments.
    Outcome(Box<CallEntry>),
    Delegation(Box<Delegation>),
    /// The history was summarised.
    Compaction {
        key: u64,
    },
    /// Whether the prompts written at this time only restate the history that a compaction kept.
    Restating(bool),
    /// The turn with this key and those after it were abandoned.
    RewindTo(u64),
    /// So many of the latest turns were abandoned.
    RewindBy(u32),
    TurnEnd,
    /// The program's own count of the conversation's input and output so far.
    Total([u64; 2]),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum ThreadRole {
    #[default]
    Main,
    SubAgent,
    /// Requests of the parent's own agent that are logged apart.
    Annex,
}

#[derive(Clone, PartialEq, Eq)]
pub struct Header {
    pub id: Name,
    pub role: ThreadRole,
    pub parent: Option<Name>,
    /// The thread whose history it may replay, header and all.
    pub origin: Option<Name>,
    pub agent: Option<Name>,
    pub project: Option<Name>,
    /// The attribute that names the user, and its value.
    pub user: Option<(&'static str, Name)>,
    /// When the thread was made; 0 if the header does not say.
    pub born: Nanos,
    /// The rows with lower numbers are the origin's.
    pub first_own_row: u64,
}

impl Header {
    /// With a parent, it is a sub-agent's.
    pub fn new(id: Name, parent: Option<Name>) -> Self {
        Self {
            id,
            role: parent.map_or(ThreadRole::Main, |_| ThreadRole::SubAgent),
            parent,
            origin: None,
            agent: None,
            project: None,
            user: None,
            born: 0,
            first_own_row: 0,
        }
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Opening {
    #[default]
    Always,
    /// It joins the turn that is running, if there is one.
    IfIdle,
    /// A command, which is a turn only if a request follows.
    IfAnswered,
}

#[derive(Clone, Default)]
pub struct PromptEntry {
    /// The same in every copy; 0 if the program gives it no id.
    pub key: u64,
    /// Stands for the row that it follows, if known. A second prompt after one row is a rewind.
    pub follows: u64,
    pub opening: Opening,
    pub words: Option<Excerpt>,
}

/// Input includes the cache, and output includes reasoning.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct JournalTokens {
    pub input: u32,
    pub output: u32,
    pub cache_read: u32,
    pub cache_write: u32,
    pub cache_write_1h: u32,
    pub reasoning: u32,
}

impl JournalTokens {
    pub fn is_zero(self) -> bool {
        self.input == 0 && self.output == 0
    }

    /// For an input that was counted without the cache.
    pub fn with_cache_added(self) -> Self {
        let cache = self.cache_read.saturating_add(self.cache_write);
        Self {
            input: self.input.saturating_add(cache),
            ..self
        }
    }

    /// For an output that was counted without reasoning.
    pub fn with_reasoning_added(self) -> Self {
        Self {
            output: self.output.saturating_add(self.reasoning),
            ..self
        }
    }

    pub fn plus(self, other: Self) -> Self {
        self.combined(other, u32::saturating_add)
    }

    pub fn minus(self, other: Self) -> Self {
        self.combined(other, u32::saturating_sub)
    }

    fn combined(self, other: Self, combine: fn(u32, u32) -> u32) -> Self {
        Self {
            input: combine(self.input, other.input),
            output: combine(self.output, other.output),
            cache_read: combine(self.cache_read, other.cache_read),
            cache_write: combine(self.cache_write, other.cache_write),
            cache_write_1h: combine(self.cache_write_1h, other.cache_write_1h),
            reasoning: combine(self.reasoning, other.reasoning),
        }
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum RequestPurpose {
    /// The agent's next step.
    #[default]
    Step,
    Compaction,
    /// Routing, a title or advice: beside the conversation.
    Errand,
}

/// How a response ended.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Finish {
    #[default]
    Unstated,
    /// The row was written while the response streamed, so its output count is not the last.
    Partial,
    Stop,
    ToolCalls,
    Length,
}

#[derive(Clone, Default)]
pub struct RequestEntry {
    /// The same in every row and copy of it. With 0 it is the request that is still open, or else a new one.
    pub key: u64,
    pub id: Option<Box<str>>,
    pub model: Option<Name>,
    pub provider: Option<Name>,
    pub tier: Option<Name>,
    /// 0 if it is only known to follow what came before.
    pub start: Nanos,
    /// More is to come: its usage or its failure.
    pub is_open: bool,
    pub tokens: JournalTokens,
    /// In dollars, as the program reckons it.
    pub cost: Option<f64>,
    /// The web searches that the provider made for it, each for a fee.
    pub searches: u32,
    pub purpose: RequestPurpose,
    pub finish: Finish,
    pub failure: Option<JournalFailure>,
    /// The row itself says that another conversation made the request.
    pub is_copy: bool,
}

impl RequestEntry {
    /// Stands for a request whose content comes before its usage.
    pub fn open(key: u64) -> Self {
        Self {
            key,
            is_open: true,
            ..Self::default()
        }
    }

    /// Takes in a later row of the same request.
    pub fn merge(&mut self, later: Self) {
        if later.purpose != RequestPurpose::Step {
            self.purpose = later.purpose;
        }
        if later.is_open {
            return;
        }
        if self.is_open {
            self.key = later.key;
            self.is_open = false;
            self.failure = later.failure;
        }
        if later.start != 0 {
            self.start = later.start;
        }
        if later.tokens.output >= self.tokens.output && !later.tokens.is_zero() {
            self.tokens = later.tokens;
            self.finish = later.finish;
        }
        self.id = self.id.take().or(later.id);
        self.model = later.model.or(self.model);
        self.provider = later.provider.or(self.provider);
        self.tier = later.tier.or(self.tier);
        self.cost = later.cost.or(self.cost);
        self.searches = self.searches.max(later.searches);
    }
}

#[derive(Clone, Copy)]
pub enum Utterance {
    Words(Excerpt),
    Thought(Excerpt),
}

impl Utterance {
    pub fn excerpt(self) -> Excerpt {
        let (Self::Words(excerpt) | Self::Thought(excerpt)) = self;
        excerpt
    }
}

#[derive(Clone, Default)]
pub struct CallEntry {
    pub id: Option<Box<str>>,
    /// Absent from a row that only has the result.
    pub tool: Option<Name>,
    /// 0 if it is only known to follow its row.
    pub start: Nanos,
    /// 0 while it runs.
    pub end: Nanos,
    pub arguments: Option<Excerpt>,
    /// Equal for equal arguments; 0 if they were not logged.
    pub arguments_digest: u64,
    pub result: Option<Excerpt>,
    pub failure: Option<JournalFailure>,
    /// The web searches that the provider made for it, each for a fee.
    pub searches: u32,
    /// Made by a script that another call runs.
    pub is_nested: bool,
}

impl CallEntry {
    /// Takes in a later row of the same call.
    pub fn merge(&mut self, later: Self) {
        if self.end == 0 {
            self.end = later.end;
            self.start = self.start.max(later.start);
        }
        if self.arguments_digest == 0 {
            self.arguments = later.arguments;
            self.arguments_digest = later.arguments_digest;
        }
        self.result = self.result.or(later.result);
        self.failure = self.failure.or(later.failure);
        self.searches = self.searches.max(later.searches);
    }
}

#[derive(Clone, Copy)]
pub enum JournalFailure {
    /// A command's exit code, which is not 0.
    Exit(i32),
    /// An HTTP status or a word, and the message if it is not the result.
    Error(Name, Option<Excerpt>),
}

impl JournalFailure {
    pub fn of_tool() -> Self {
        Self::Error(Name::new("tool_error"), None)
    }

    pub fn of_request(status: Value<'_>, message: Option<Excerpt>) -> Self {
        let kind = name(status).unwrap_or_else(|| Name::new("api_error"));
        Self::Error(kind, message)
    }

    pub fn of_exit(code: Value<'_>) -> Option<Self> {
        let code = code.number()? as i32;
        (code != 0).then_some(Self::Exit(code))
    }

    /// By the exit code that follows the last `label` in a command's output.
    pub fn of_exit_after(label: &str, output: &[u8]) -> Option<Self> {
        let rest = &output[memmem::rfind(output, label.as_bytes())? + label.len()..];
        let is_of_number = |byte: &&u8| matches!(byte, b'0'..=b'9' | b'-');
        let length = rest.iter().take_while(is_of_number).count();
        Self::of_exit(Value::Int(&rest[..length]))
    }
}

/// Which call started a sub-agent.
#[derive(Clone, PartialEq, Eq)]
pub struct Delegation {
    pub child: Name,
    pub call: Option<Box<str>>,
    pub agent: Option<Name>,
}

/// An id, if the value is one.
pub fn id(value: Value<'_>) -> Option<Box<str>> {
    let text = value.text();
    (!text.is_empty()).then(|| text[..text.floor_char_boundary(NAME_LIMIT)].into())
}

pub fn name(value: Value<'_>) -> Option<Name> {
    let text = value.text();
    (!text.is_empty()).then(|| Name::new(&text[..text.floor_char_boundary(NAME_LIMIT)]))
}

/// The key that an id gives; 0 if there is none.
pub fn key(id: Value<'_>) -> u64 {
    if id.is_set() {
        crate::base::digest(id.bytes())
    } else {
        0
    }
}
