//! The one rule for what an output without content may print.
//!
//! Emitters put prompts, URLs and keys wherever a name is expected: in the names of spans, tools and agents, in
//! ids, even in attribute keys. So text is printed only if it has the form of a **name**, which a programmer chose,
//! or of an **id**, which a program made up. Other text gives way to a **stand-in** such as `hidden-3fa91c07`. Equal
//! texts get equal stand-ins in every run, so whatever is counted or compared by name still is.

use super::digest;
use super::intern::Name;
use super::secrets::is_secret_name;

/// Bytes. The longest real names are the ARNs of models.
const LONGEST: usize = 160;
const MOST_WORDS: usize = 6;
/// `Travel desk` is a name, and `Dismiss Jane Doe` a sentence.
const MOST_ORDINARY_WORDS: usize = 2;
/// In a script without spaces, more characters than this can be a sentence.
const MOST_UNSPACED: usize = 4;
/// More words than this, joined by `-` or `_`, are a sentence made into a slug.
const MOST_JOINED: usize = 7;
/// So many letters and digits in a row are a token.
const TOKEN_LENGTH: usize = 24;

const HTTP_METHODS: &str = "get post put patch delete head options";
/// Words of the trade, which say nothing of what an agent was asked.
const TRADE_WORDS: &str = "agent agents ai analyst api assistant bot call chain chat completion \
    coordinator embeddings engineer expert graph handler http llm manager mcp model orchestrator \
    planner researcher retrieval reviewer router run specialist step supervisor task tool turn \
    workflow writer";
/// Even two words are speech if one of them is among these.
const PRONOUNS: &str = "i me my we us our you your he him his she her they them their please";
/// How the keys of well-known services begin.
const KEY_PREFIXES: &str = "sk- sk_ rk_ xai- ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- xox AKIA ASIA ABSK AIza \
    ya29. hf_ gsk_ npm_ pypi- whsec_ lsv2_ tvly- pplx- eyJ";
/// The word after one of these is a credential.
const SCHEMES: &str = "bearer basic";
/// The segments of a route that name no one thing, so that a segment after them may be fixed too.
const ROUTE_WORDS: &str = "api beta chat openai v1 v2 v3";

/// The name of a span, tool, agent, operation or attribute, or its stand-in.
pub fn name(text: &str) -> &str {
    if is_name(text) { text } else { stand_in(text) }
}

/// The id of a conversation, call, agent, model or library, or its stand-in.
pub fn id(text: &str) -> &str {
    if is_id(text) { text } else { stand_in(text) }
}

/// The value of an attribute that the user has asked for by its key, which may also be an email address or a path.
pub fn value(text: &str) -> &str {
    let is_address_or_path = text.split(['@', '/', '\\', '~']).all(is_id)
        && text.len() <= LONGEST
        && !text.contains(' ')
        && !text.contains("://");
    if is_address_or_path { text } else { id(text) }
}

/// The class of an error. Some emitters put the whole message in its place.
pub fn error_type(text: &str) -> &str {
    let code = text.strip_prefix("exit ").unwrap_or(text);
    let is_status_code = code.len() <= 6 && code.parse::<i32>().is_ok();
    if is_status_code || is_name(text) && !text.contains(char::is_whitespace) {
        text
    } else {
        "error"
    }
}

/// Identifiers, and at most two ordinary words: `chat gpt-4o`, `invoke_agent Senior Data Analyst`.
pub fn is_name(text: &str) -> bool {
    if text.len() > LONGEST || unspaced_characters(text) > MOST_UNSPACED {
        return false;
    }
    let (mut words, mut ordinary_words) = (0, 0);
    let mut previous = "";
    for word in text.split(' ') {
        let is_route = is_among(previous, HTTP_METHODS) && is_route(word);
        if !is_route && !is_identifier(word) {
            return false;
        }
        let is_credential = is_among(previous, SCHEMES) && !word.chars().all(char::is_alphabetic);
        if is_credential || word.len() < text.len() && is_among(word, PRONOUNS) {
            return false;
        }
        words += 1;
        ordinary_words += usize::from(word.len() < text.len() && is_ordinary(word));
        previous = word;
    }
    words <= MOST_WORDS && ordinary_words <= MOST_ORDINARY_WORDS
}

/// A name, or one word of any random characters that is no address, path or key.
pub fn is_id(text: &str) -> bool {
    if text.contains(char::is_whitespace) {
        return is_name(text);
    }
    text.len() <= LONGEST && unspaced_characters(text) <= MOST_UNSPACED && !is_revealing(text)
}

/// It keeps an operation in front, as in `execute_tool hidden-3fa91c07`.
fn stand_in(text: &str) -> &'static str {
    const OPERATIONS: &str = "execute_tool invoke_agent invoke_workflow create_agent chat";
    let hidden = |text: &str| format!("hidden-{:08x}", digest(text) as u32);
    let stand_in = match text.split_once(' ') {
        Some((first, rest)) if is_among(first, OPERATIONS) || is_among(first, HTTP_METHODS) => {
            format!("{first} {}", hidden(rest))
        }
        _ => hidden(text),
    };
    Name::new(&stand_in).as_str()
}

fn is_among(word: &str, list: &str) -> bool {
    !word.is_empty() && list.split(' ').any(|own| own.eq_ignore_ascii_case(word))
}

/// A word of a language, as opposed to `get_weather`, `gpt-4o` or `tools/call`.
fn is_ordinary(word: &str) -> bool {
    let core = word.trim_matches(|character: char| !character.is_alphanumeric());
    !core.contains(['_', '/']) && !is_among(core, TRADE_WORDS)
}

/// One word as code spells it: no quotation, query, address, path, long number or token.
fn is_identifier(word: &str) -> bool {
    let is_allowed =
        |character: char| character.is_alphanumeric() || "_-.:/@()[]<>{}#+,!&$".contains(character);
    let is_long_number = word.len() > 4 && !word.contains(char::is_alphabetic);
    let has_token = word
        .split(|character: char| !character.is_alphanumeric())
        .any(|run| run.len() >= TOKEN_LENGTH && run.bytes().filter(u8::is_ascii_digit).count() > 2);
    word.chars().all(is_allowed)
        && !is_long_number
        && !has_token
        && !is_location(word)
        && !is_revealing(word)
}

/// A URL, a query, an email address, an absolute path, JSON, a key or a slug.
fn is_revealing(word: &str) -> bool {
    let is_key = |part: &str| {
        part.len() >= 20
            && part.contains(|character: char| character.is_ascii_digit())
            && KEY_PREFIXES
                .split(' ')
                .any(|prefix| part.starts_with(prefix))
    };
    let is_on_a_drive = matches!(word.as_bytes(), [_, b':', b'/', ..]);
    let has_password = word
        .split_once('@')
        .is_some_and(|(user, _)| user.contains(':') && !user.contains(['/', '-']));
    let sets_a_secret = word
        .split_once('=')
        .is_some_and(|(key, _)| is_among(key, "token key") || is_secret_name(key));
    word.starts_with(['/', '~'])
        || is_on_a_drive
        || has_password
        || sets_a_secret
        || word.starts_with("hooks.") && word.contains('/')
        || word.contains(is_invisible)
        || word.contains(['?', '"', '\\', '%'])
        || word.contains("://")
        || is_email(word)
        || word.split([':', '=', '/', '(', '[']).any(is_key)
        || is_slug(word)
}

/// Such characters may part words as spaces do.
fn is_invisible(character: char) -> bool {
    matches!(character, '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}')
}

/// `claude-sonnet-4@20250514` and `@vercel/otel` are none.
fn is_email(word: &str) -> bool {
    let Some((user, host)) = word.rsplit_once('@') else {
        return false;
    };
    let mut labels_after_a_dot = host.split('.').skip(1);
    !user.is_empty() && labels_after_a_dot.any(|label| label.starts_with(char::is_alphabetic))
}

fn is_slug(word: &str) -> bool {
    let joined_words = |part: &str| {
        part.split(['-', '_', ',', '+'])
            .filter(|piece| !piece.is_empty() && piece.chars().all(char::is_alphabetic))
            .count()
    };
    if word.len() <= 2 * MOST_JOINED {
        return false;
    }
    // The path of a class or module has a capital or an underscore somewhere.
    let is_dotted_speech = word
        .bytes()
        .all(|byte| byte.is_ascii_lowercase() || byte == b'.')
        && word.split('.').count() > MOST_JOINED;
    let mut parts = word
        .split(['.', '/', ':'])
        .flat_map(|part| part.split("__"));
    is_dotted_speech || parts.any(|part| joined_words(part) > MOST_JOINED)
}

/// A URL without its scheme, or a relative path to a file.
fn is_location(word: &str) -> bool {
    let Some((first, rest)) = word.split_once('/') else {
        return false;
    };
    let is_extension =
        |end: &str| end.len() <= 4 && end.bytes().all(|byte| byte.is_ascii_alphabetic());
    first.contains('.')
        || rest
            .rsplit_once('.')
            .is_some_and(|(_, end)| is_extension(end))
}

/// A path with no value filled in: `/v1/chat/completions`, `/users/{id}`.
fn is_route(word: &str) -> bool {
    let is_fixed = |segment: &str| {
        let is_version = segment.len() == 2 && segment.starts_with('v');
        let is_plain = |byte: u8| byte.is_ascii_lowercase() || b"{}:_".contains(&byte);
        is_version || segment.len() < 16 && segment.bytes().all(is_plain)
    };
    let segments: Vec<_> = word.split('/').collect();
    // What follows a collection, as in `/patients/jane`, is one of its members.
    let names_a_member = |[above, own]: &[&str; 2]| {
        !above.is_empty()
            && !is_among(above, ROUTE_WORDS)
            && !above.contains(['{', ':'])
            && !own.contains(['{', ':'])
    };
    word.starts_with('/')
        && segments.len() <= 4
        && segments.iter().copied().all(is_fixed)
        && !segments.array_windows().any(names_a_member)
}

/// Of Thai, Lao, Tibetan, Burmese, Khmer, Chinese and Japanese, and of Korean, which is often typed so.
fn unspaced_characters(text: &str) -> usize {
    let is_unspaced = |character: &char| {
        matches!(
            u32::from(*character),
            0xe00..=0x109f | 0x1780..=0x17ff | 0x2e80..=0x9fff | 0xac00..=0xd7af | 0xf900..=0xffef | 0x2_0000..
        )
    };
    text.chars().filter(is_unspaced).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_names_that_programmers_choose_stay() {
        for text in [
            "",
            "lookup_order",
            "mcp__claude_ai_Google_Calendar__list_events_for_user",
            "chat gpt-4.1",
            "chat claude-sonnet-4@20250514",
            "chat arn:aws:bedrock:eu-north-1:123456789012:inference-profile/eu.anthropic.claude-haiku-4-5-20251001-v1:0",
            "invoke_agent Senior Data Analyst",
            "invoke_agent 庭師",
            "MCP send tools/call get_booking",
            "RunnableAssign<parsed,parsing_error>",
            "POST /v1/chat/completions",
            "Step 2",
        ] {
            assert_eq!(name(text), text);
        }
    }

    #[test]
    fn speech_addresses_and_keys_are_hidden_as_names_and_as_ids() {
        for text in [
            "Dismiss Jane Doe",
            "my divorce",
            "Jane\nDoe\nis\nill",
            "execute_tool read the file of Jane",
            "请帮我查一下检测结果",
            "ช่วยสรุปผลตรวจของฉัน",
            "GET https://api.example/u?token=abc",
            "GET /patients/jane-doe",
            "search(q=\"divorce\")",
            "bob@example.org",
            "/home/jane/diagnosis",
            "read_file notes/diagnosis.txt",
            "sk-proj-4f9aK2mQ8xLp0ZrT7vWb",
            "call 555-867-5309",
            "C:/Users/jane/diagnosis",
            "GET /patients/janedoe",
            "Bearer abcDEF123456",
            "user:pass@dbhost",
            "token=abc123secret",
            "gsk_4f9aK2mQ8xLp0ZrT7vWb",
            "hooks.slack.com/services/T000/B000/XXXX",
            "제인의진단결과를알려줘",
            "Jane\u{200b}is\u{200b}ill",
            "fire.jane.doe.tomorrow.before.the.board.meets",
            "summarise-the-plan-for-the-layoffs-at-acme",
        ] {
            assert!(name(text).contains("hidden-"), "{text}");
            assert_eq!(id(text), name(text));
        }
    }

    #[test]
    fn a_random_word_is_an_id_and_no_name() {
        let random = "call_Sz1QP8T7fuJkIECGD4LFWOorq";
        assert!(is_id(random) && !is_name(random));
        assert!(is_id("1700000000") && is_id("会話-1") && is_id("hf.co/unsloth/Qwen3"));
    }

    #[test]
    fn stand_ins_tell_texts_apart_and_are_names_themselves() {
        let hidden = name("execute_tool read the file of Jane");
        assert_eq!(
            hidden,
            format!("execute_tool {}", name("read the file of Jane"))
        );
        assert_ne!(hidden, name("execute_tool read the file of John"));
        assert_eq!(name(hidden), hidden);
    }

    #[test]
    fn a_value_that_was_asked_for_may_be_an_address_or_a_path() {
        for text in ["bob@example.org", "/home/bob/shop"] {
            assert_eq!(value(text), text);
        }
        assert!(value("/reset?token=abc").starts_with("hidden-"));
    }

    #[test]
    fn an_error_type_is_one_word() {
        let types = ["TimeoutError", "exit 1", "-32602", "No such user"].map(error_type);
        assert_eq!(types, ["TimeoutError", "exit 1", "-32602", "error"]);
    }
}
