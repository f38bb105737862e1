//! The words of an approval, and what an answer to it means.

use crate::{
    agent::{Answer, Approval, ApprovalKind, Authority},
    kernel::text::visible,
};

/// Every part has its control characters spelled out.
pub struct Wording {
    pub title: String,
    pub reason: Option<String>,
    pub detail: String,
    pub choices: String,
}

pub fn word(approval: &Approval) -> Wording {
    let one_line = |text: &str| visible(text).replace('\n', "\\n");
    let asker = if matches!(approval.kind, ApprovalKind::Trust | ApprovalKind::Plugin) {
        String::new()
    } else {
        format!("  ({})", one_line(&approval.plugin))
    };
    Wording {
        title: format!("Allow Wrench to {}?{asker}", one_line(&approval.title)),
        reason: approval.reason.as_deref().map(one_line),
        detail: visible(&approval.detail),
        choices: choices(approval),
    }
}

fn choices(approval: &Approval) -> String {
    let usual = match approval.authority {
        Authority::Anyone => {
            "y yes, once · s this session · a always · n no · or type what to do instead"
        }
        _ if approval.kind == ApprovalKind::Trust => "y yes · n no",
        _ => "y yes · n no · or type what to do instead",
    };
    match &approval.prefix {
        Some(prefix) => format!("{usual}\nfor any `{prefix}`: ps this session · pa always"),
        None => usual.to_owned(),
    }
}

/// None for a line that is no answer to this approval.
pub fn answer(approval: &Approval, line: &str) -> Option<Answer> {
    let remembers = approval.authority == Authority::Anyone;
    match line.trim().to_lowercase().as_str() {
        "" => None,
        "y" | "yes" | "once" => Some(Answer::Once),
        "s" | "session" => remembers.then_some(Answer::Session),
        "a" | "always" => remembers.then_some(Answer::Always),
        "ps" if approval.prefix.is_some() => Some(Answer::PrefixForSession),
        "pa" if approval.prefix.is_some() => Some(Answer::PrefixAlways),
        "n" | "no" => Some(Answer::No(None)),
        _ => Some(Answer::No(Some(line.trim().to_owned()))),
    }
}

/// The answer to a plugin's question: the choice of that number, or else the words themselves.
pub fn choice(choices: &[String], line: &str) -> Option<String> {
    let line = line.trim();
    let numbered =
        line.parse::<usize>().ok().and_then(|number| choices.get(number.checked_sub(1)?));
    Some(numbered.map_or(line, String::as_str).to_owned()).filter(|answer| !answer.is_empty())
}
