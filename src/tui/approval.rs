//! How an approval, a plugin's question and a secret are put on the screen.

use super::question::{BAR, Choice, Kind, Manner, Question, Response};
use crate::{
    agent::{Answer, Approval, ApprovalKind, Authority},
    present::{
        approval, diff,
        highlight::Highlighter,
        line::{self, Line, span},
    },
};

struct Offered {
    label: String,
    letter: Option<char>,
    answer: Answer,
}

fn offered(request: &Approval) -> Vec<Offered> {
    let offer = |label: &str, letter, answer| Offered { label: label.to_owned(), letter, answer };
    let mut offers = vec![offer("Yes", Some('y'), Answer::Once)];
    if request.authority == Authority::Anyone {
        offers.push(offer("Yes, for this session", Some('s'), Answer::Session));
        offers.push(offer("Yes, always", Some('a'), Answer::Always));
    }
    if let Some(prefix) = &request.prefix {
        let for_session = format!("Yes, any `{prefix}` for this session");
        offers.push(offer(&for_session, Some('p'), Answer::PrefixForSession));
        offers.push(offer(&format!("Yes, any `{prefix}` always"), None, Answer::PrefixAlways));
    }
    offers.push(offer("No", Some('n'), Answer::No(None)));
    offers
}

pub fn question(request: &Approval, width: usize) -> Question {
    let choice = |Offered { label, letter, answer }| {
        let lasts = matches!(answer, Answer::Always | Answer::PrefixAlways);
        Choice { label, letter, manner: if lasts { Manner::NeedsEnter } else { Manner::AtOnce } }
    };
    let mut choices: Vec<Choice> = offered(request).into_iter().map(choice).collect();
    if request.kind != ApprovalKind::Trust {
        let label = "No, and tell it what to do instead".to_owned();
        choices.push(Choice { label, letter: Some('t'), manner: Manner::TakesWords });
    }

    let wording = approval::word(request);
    let mut lines = vec![vec![span(wording.title, "bold")]];
    lines.extend(detail(request, &wording.detail));
    lines.extend(wording.reason.map(|reason| vec![span(reason, "yellow")]));
    lines.push(Line::new());
    Question { kind: Kind::Approval, text: barred(&lines, width), choices }
}

fn detail(request: &Approval, detail: &str) -> Vec<Line> {
    let coloured = |language: &str| {
        let mut highlighter = Highlighter::new(language);
        detail.lines().map(|line| highlighter.line(line)).collect()
    };
    let lines: Vec<Line> = match request.kind {
        _ if request.shows_diff() => diff::render(detail, &request.subject),
        ApprovalKind::Plugin => coloured("luau"),
        ApprovalKind::Command => coloured("sh"),
        _ => coloured(""),
    };
    lines.into_iter().map(|line| [vec![span("  ", "")], line].concat()).collect()
}

pub fn answer(request: &Approval, response: Response) -> Answer {
    match response {
        Response::Choice(position) => {
            offered(request).into_iter().nth(position).map_or(Answer::No(None), |it| it.answer)
        }
        Response::Words(words) => Answer::No(Some(words.trim().to_owned())),
    }
}

pub fn open_question(text: &str, choices: &[String], width: usize) -> Question {
    let lines = line::lines(&[span("? ", "accent bold"), span(text, "bold")]);
    let text = lines.iter().flat_map(|it| line::wrap(it, width, &[span("  ", "")])).collect();
    let choice =
        |label: &String| Choice { label: label.clone(), letter: None, manner: Manner::AtOnce };
    Question { kind: Kind::Open, text, choices: choices.iter().map(choice).collect() }
}

pub fn secret(text: &str, width: usize) -> Question {
    let text = barred(&line::lines(&[span(text, "bold")]), width);
    Question { kind: Kind::Secret, text, choices: Vec::new() }
}

/// Wrapped, so that nothing is cut off.
fn barred(lines: &[Line], width: usize) -> Vec<Line> {
    let bar = [span(BAR.0, BAR.1)];
    let clean = lines.iter().flat_map(|line| line::lines(line));
    clean.flat_map(|line| line::wrap(&[bar.to_vec(), line].concat(), width, &bar)).collect()
}
