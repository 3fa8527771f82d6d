//! The names that traces give, as an answer may repeat them.

use std::borrow::Cow;
use std::cell::RefCell;

use foldhash::HashMap;

use crate::base::privacy;
use crate::conversation::ConversationKey;

/// So many verdicts are remembered by each thread.
const REMEMBERED: usize = 1 << 14;

/// Whether an answer may hold what users, models and tools wrote. Without that, [`privacy`] decides on each name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Disclosure {
    WithContent,
    WithoutContent,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum TextForm {
    Name,
    Id,
    ErrorType,
}

impl Disclosure {
    pub fn with_content_if(has_content: bool) -> Self {
        if has_content {
            Self::WithContent
        } else {
            Self::WithoutContent
        }
    }

    pub fn has_content(self) -> bool {
        self == Self::WithContent
    }

    pub fn name(self, text: &'static str) -> &'static str {
        self.judge(text, TextForm::Name)
    }

    pub fn id(self, text: &'static str) -> &'static str {
        self.judge(text, TextForm::Id)
    }

    pub fn error_type(self, text: &'static str) -> &'static str {
        self.judge(text, TextForm::ErrorType)
    }

    /// The id of a conversation; `None` for the traces that are no turn.
    pub fn conversation_id(self, key: ConversationKey) -> Option<Cow<'static, str>> {
        match key {
            ConversationKey::Named(name) => Some(self.id(name.as_str()).into()),
            ConversationKey::Other => None,
            _ => Some(key.to_string().into()),
        }
    }

    /// Applies one of the rules of [`privacy`] to a text that seldom comes again.
    pub fn reduce(self, text: &mut String, rule: fn(&str) -> &str) {
        if self.has_content() {
            return;
        }
        let allowed = rule(text);
        if allowed != text {
            *text = allowed.into();
        }
    }

    /// A million spans have the same few interned names, so each is judged once, by its address.
    fn judge(self, text: &'static str, form: TextForm) -> &'static str {
        type Verdicts = HashMap<(*const str, TextForm), &'static str>;
        thread_local!(static VERDICTS: RefCell<Verdicts> = RefCell::default());
        if self.has_content() {
            return text;
        }
        VERDICTS.with_borrow_mut(|verdicts| {
            if verdicts.len() >= REMEMBERED {
                verdicts.clear();
            }
            *verdicts.entry((text, form)).or_insert_with(|| match form {
                TextForm::Name => privacy::name(text),
                TextForm::Id => privacy::id(text),
                TextForm::ErrorType => privacy::error_type(text),
            })
        })
    }
}
