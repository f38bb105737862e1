//! The guesses made for one request, and which of them to keep.
//!
//! A guess after which the server says the very same was probably wrong. It is taken back before the next
//! is tried, so that an image or the cache is not lost over a word in an unrelated complaint.

use super::{Failure, Protocol, Request, remedy};
use crate::session::Shed;

/// Something that the server refused, and its words.
pub struct Refused {
    pub shed: Shed,
    pub error: String,
}

/// How many things may be left out of one request before it is given up.
const MAX_GUESSES: usize = 12;

struct Guess {
    shed: Shed,
    /// The refusal that led to it.
    failure: Failure,
    is_taken_back: bool,
}

#[derive(Default)]
pub struct Guesses {
    made: Vec<Guess>,
    /// The last resort has been tried: one complaint may stand for several faults.
    has_tried_all: bool,
}

impl Guesses {
    /// The request to try after `failure`, if there is one left.
    pub fn next(
        &mut self,
        original: &Request,
        failure: &Failure,
        protocol: Protocol,
    ) -> Option<Request> {
        let mut with_all = original.clone();
        with_all.sheds.extend(self.made.iter().map(|guess| guess.shed.clone()));
        let found =
            remedy::find(failure, &with_all, protocol).filter(|_| self.made.len() < MAX_GUESSES);
        let Some(shed) = found else {
            return self.restore(failure).then_some(with_all);
        };
        if let Some(last) = self.made.last_mut().filter(|_| !self.has_tried_all) {
            last.is_taken_back = last.failure.evidence == failure.evidence;
        }
        self.made.push(Guess { shed, failure: failure.clone(), is_taken_back: false });

        let mut request = original.clone();
        request.sheds.extend(self.kept().map(|guess| guess.shed.clone()));
        Some(request)
    }

    /// What the last request left out.
    pub fn refused(&self) -> Vec<Refused> {
        let describe = |guess: &Guess| Refused {
            shed: guess.shed.clone(),
            error: guess.failure.message.clone(),
        };
        self.kept().map(describe).collect()
    }

    fn kept(&self) -> impl Iterator<Item = &Guess> {
        self.made.iter().filter(|guess| !guess.is_taken_back)
    }

    /// Puts back all guesses, if one that was taken back could answer `failure`.
    fn restore(&mut self, failure: &Failure) -> bool {
        if !self
            .made
            .iter()
            .any(|guess| guess.is_taken_back && guess.failure.cause == failure.cause)
        {
            return false;
        }
        for guess in &mut self.made {
            guess.is_taken_back = false;
        }
        self.has_tried_all = true;
        true
    }
}
