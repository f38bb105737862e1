//! A log that is damaged anywhere still opens, with a history that a provider would take.

use super::{Contents, History, Message, export};
use crate::kernel::fuzz;

#[test]
fn a_damaged_log_folds_into_a_sound_history() {
    fuzz::each(&[include_str!("../../tests/fixtures/v1/session.jsonl")], |input, _| {
        let Ok(Contents { lines, .. }) = Contents::parse(input.as_bytes(), "log".as_ref()) else {
            return;
        };
        export::markdown("id", lines.clone());
        let history = History::fold(lines);
        let mut open = Vec::new();
        history.context();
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
    });
}
