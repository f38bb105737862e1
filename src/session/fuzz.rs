//! A log that is damaged anywhere still opens, with a history that a provider would take.

use fastrand::Rng;

use super::{Contents, History, Message, export};
use crate::kernel::fuzz;

pub const LOGS: &[&str] = &[include_str!("../../tests/fixtures/v1/session.jsonl")];

pub fn check_log(input: &str, _: &mut Rng) {
    let Ok(Contents { lines, .. }) = Contents::parse(input.as_bytes(), "log".as_ref()) else {
        return;
    };
    export::markdown("id", lines.clone());
    let history = History::fold(lines);
    let mut open = Vec::new();
    history.context();
    history.cut();
    for item in &history.items {
        match &item.message {
            Message::Tool(result) => {
                open.remove(
                    open.iter().position(|id| *id == result.id).expect("a result has its call"),
                );
            }
            _ if !open.is_empty() => panic!("a call was parted from its result"),
            Message::Assistant(reply) => {
                open = reply.calls.iter().map(|call| call.id.clone()).collect()
            }
            Message::User(_) => {}
        }
    }
    assert_eq!(history.open_calls().len(), open.len());
}

#[test]
fn a_damaged_log_folds_into_a_sound_history() {
    fuzz::each(LOGS, check_log);
}

#[test]
fn calls_that_share_an_id_leave_none_without_a_result() {
    let log = LOGS[0].replacen(r#""id":"call_2""#, r#""id":"call_1""#, 1);
    assert_ne!(log, LOGS[0]);
    check_log(&log, &mut fuzz::rng());
}
