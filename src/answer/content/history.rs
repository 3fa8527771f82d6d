//! Decodes a list of messages from its end, and stops where the history begins.

use memchr::{memchr, memmem};
use serde_json::Value as Json;

use super::Role;
use crate::dialect::{Kind, messages};
use crate::ingest::format::Value;

/// A shorter input is decoded whole.
const SHORTEST: usize = 1024;
/// The messages are looked for among so many lists.
const MOST_LISTS: usize = 256;

/// The end of the list of messages in a span's input, from before the model's last few `answers` on.
///
/// Messages begin alike, so the list is entered at each copy of its first message's opening, from the last one back.
/// That was the start of a message if what follows it parses as messages.
pub fn last_messages(input: Value<'_>, kind: Kind, answers: usize) -> Option<Json> {
    let bytes = input.bytes();
    if bytes.len() < SHORTEST {
        return None;
    }
    let first = first_message(bytes, kind)?;
    let opening = &bytes[first..][..memchr(b':', &bytes[first..])?];
    // The messages that are decoded so far, and where they start.
    let (mut found, mut end) = (Vec::new(), bytes.len());
    let mut reach = 0;
    loop {
        let searched = bytes.len().saturating_sub(reach).max(first + opening.len());
        let start = first + memmem::rfind(&bytes[first..searched], opening)?;
        let piece = match input {
            Value::String(_) => Value::String(&bytes[start..end]).text(),
            Value::Json(_) => Value::Json(&bytes[start..end]).text(),
            _ => return None,
        };
        if let Some(mut earlier) = messages_in(&piece, end == bytes.len()) {
            earlier.retain(|message| !messages::is_blank_answer(message));
            earlier.append(&mut found);
            (found, end) = (earlier, start);
        } else {
            // This opening, or one before it, was inside a message.
            (found, end) = (Vec::new(), bytes.len());
        }
        if whole_answers(&found) >= answers {
            return Some(Json::Array(found));
        }
        if start == first {
            // Whatever is around a list that has no history, such as a system prompt, is new too.
            let is_whole_input =
                first == 1 && found.first().and_then(messages::role_in_list).is_some();
            return is_whole_input.then_some(Json::Array(found));
        }
        // Growing by a share keeps the work linear, however many openings there are.
        let tried = bytes.len() - start;
        reach = tried + tried / 4;
    }
}

/// The last piece closes the list, and may go on with what is around it. Any other ends in a comma.
fn messages_in(piece: &str, is_last: bool) -> Option<Vec<Json>> {
    if is_last {
        let text = format!("[{piece}");
        let mut values = serde_json::Deserializer::from_str(&text).into_iter();
        return values.next()?.ok();
    }
    let elements = piece.trim_end().strip_suffix(',')?;
    serde_json::from_str(&format!("[{elements}]")).ok()
}

/// Where the first message is, if the input has a list that is all that was said.
fn first_message(bytes: &[u8], kind: Kind) -> Option<usize> {
    let mut lists = memmem::find_iter(bytes, b"[{").map(|at| at + 1);
    let first = lists.next()?;
    let words_before = |at: usize| {
        let words = bytes[..at].rsplit(|byte| !byte.is_ascii_alphabetic());
        words.filter(|word| !word.is_empty())
    };
    match kind {
        // A request may list its tools before its messages.
        _ if kind.is_model() => {
            let is_history = |at: &usize| {
                matches!(
                    words_before(*at).next(),
                    None | Some(b"messages" | b"contents" | b"input")
                )
            };
            let mut lists = [first].into_iter().chain(lists).take(MOST_LISTS);
            lists.find(is_history).or(Some(first))
        }
        _ if kind.has_arguments() => None,
        // An agent or one of its steps may have a question of its own beside a list of earlier messages.
        _ => {
            let words: Vec<_> = words_before(first).take(3).collect();
            matches!(words[..], [] | [b"messages"] | [b"messages", b"inputs"]).then_some(first)
        }
    }
}

/// How often the model has spoken, and somebody else after it. An answer may take several messages, so it counts only
/// if somebody has spoken before it too.
fn whole_answers(list: &[Json]) -> usize {
    let is_answer = |message: &Json| messages::role_in_list(message) == Some(Role::Assistant);
    let mut runs = list.chunk_by(|a, b| is_answer(a) == is_answer(b));
    runs.next_back();
    runs.skip(1).filter(|run| is_answer(&run[0])).count()
}

#[cfg(test)]
mod tests {
    use bumpalo::Bump;
    use serde_json::json;

    use super::*;

    fn said(role: &str, number: usize) -> Json {
        json!({"role": role, "content": format!("{number} {}", "word ".repeat(60))})
    }

    fn dialogue(length: usize) -> Vec<Json> {
        let roles = ["user", "assistant"].into_iter().cycle();
        roles
            .zip(0..length)
            .map(|(role, number)| said(role, number))
            .collect()
    }

    /// Of the input as JSON text in a string.
    fn end_of(input: &Json, kind: Kind) -> Option<Json> {
        last_messages(Value::of_text(&input.to_string(), &Bump::new()), kind, 1)
    }

    #[test]
    fn only_the_last_exchange_is_decoded() {
        let list = dialogue(41);
        let request = json!({"tools": [{"name": "search"}], "messages": list, "stream": true});
        let expected = Some(json!(list[38..]));
        assert_eq!(end_of(&request, Kind::Inference), expected);
        let structured = request.to_string();
        assert_eq!(
            last_messages(Value::Json(structured.as_bytes()), Kind::Inference, 1),
            expected
        );
    }

    #[test]
    fn an_answer_with_nothing_in_it_ends_no_history() {
        let mut list = dialogue(41);
        let (blank, result) = (
            json!({"role": "assistant", "content": ""}),
            said("tool", 42),
        );
        let mut expected = list[38..].to_vec();
        expected.push(result.clone());
        list.extend([blank, result]);
        assert_eq!(end_of(&json!(list), Kind::Inference), Some(json!(expected)));
    }

    #[test]
    fn the_state_of_a_step_is_a_history_too() {
        let list = dialogue(41);
        let state = json!({"inputs": {"messages": list}, "tags": []});
        assert_eq!(end_of(&state, Kind::Structure), Some(json!(list[38..])));
        assert_eq!(end_of(&state, Kind::Tool), None);
    }

    #[test]
    fn a_question_beside_the_history_is_not_lost() {
        let task = json!({"input": "And now?", "chat_history": dialogue(40)});
        assert_eq!(end_of(&task, Kind::Agent), None);
        let task = json!({"memory": {"messages": dialogue(40)}, "input": "And now?"});
        assert_eq!(end_of(&task, Kind::Agent), None);
    }

    #[test]
    fn what_is_found_is_always_an_end_of_the_list() {
        let mut random = fastrand::Rng::with_seed(5);
        let mut shortened = 0;
        for _ in 0..300 {
            let mut list = Vec::new();
            for number in 0..random.usize(1..30) {
                let role = ["user", "assistant", "tool"][random.usize(..3)];
                list.push(match random.u8(..6) {
                    0 => json!({"content": "begins otherwise", "role": role}),
                    1 => json!({"role": role, "content": [said("user", 0), said("user", 1)]}),
                    2 => json!({"role": role, "content": {"role": "user"}}),
                    _ => said(role, number),
                });
            }
            if let Some(Json::Array(end)) = end_of(&json!(list), Kind::Inference) {
                assert!(list.ends_with(&end), "{list:?}");
                assert!(end == list || whole_answers(&end) > 0, "{list:?}");
                shortened += usize::from(end.len() < list.len());
            }
        }
        assert!(shortened > 100, "{shortened}");
    }
}
