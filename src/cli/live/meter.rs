//! Sees each request of the test conversation, retries too, and holds back one that is over budget.

use std::cell::RefCell;

use super::budget::Budget;
use crate::{
    model::{Failure, Monitor, Request},
    session::Assistant,
};

pub struct Meter {
    budget: RefCell<Budget>,
    incidents: RefCell<Incidents>,
}

/// What happened in a turn that its log does not show.
#[derive(Default)]
pub struct Incidents {
    /// Of the latest request that failed, even if a later one went through.
    pub last_failure: Option<Failure>,
    /// No request has been answered since that one.
    pub is_failing: bool,
    pub is_over_budget: bool,
}

impl Meter {
    pub fn new(budget: Budget) -> Self {
        Self { budget: RefCell::new(budget), incidents: RefCell::default() }
    }

    pub fn requests(&self) -> u64 {
        self.budget.borrow().requests()
    }

    pub fn take_incidents(&self) -> Incidents {
        self.incidents.take()
    }
}

impl Monitor for Meter {
    fn admits(&self, request: &Request) -> bool {
        let is_admitted = self.budget.borrow_mut().admit(request);
        self.incidents.borrow_mut().is_over_budget |= !is_admitted;
        is_admitted
    }

    fn ended(&self, outcome: &Result<Assistant, Failure>) {
        let mut budget = self.budget.borrow_mut();
        let mut incidents = self.incidents.borrow_mut();
        incidents.is_failing = outcome.is_err();
        match outcome {
            Ok(reply) => budget.settle(&reply.usage),
            Err(failure) => {
                if matches!(failure.status, Some(400..500)) {
                    budget.refund();
                }
                incidents.last_failure = Some(failure.clone());
            }
        }
    }
}
