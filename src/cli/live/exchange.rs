//! What came of one prompt.

use super::{
    finding::{Finding, Verdict},
    meter::Incidents,
};
use crate::{
    model::Failure,
    session::{Assistant, Record, Shed, Status, ToolResult},
};

#[derive(Default)]
pub struct Exchange {
    pub replies: Vec<Assistant>,
    pub results: Vec<ToolResult>,
    /// What kept this from being a fair test of the model.
    pub obstacle: Option<Finding>,
    /// Kept apart, since it has a row of its own and any request may bring it on.
    pub refused_reasoning: Option<Finding>,
}

impl Exchange {
    pub fn of(records: Vec<Record>, incidents: Incidents) -> Self {
        let mut exchange = Self::default();
        let last_error = incidents.last_failure.as_ref().map_or("", |failure| &failure.message);
        for record in records {
            match record {
                Record::Assistant(reply) => exchange.replies.push(reply),
                Record::Result(result) => exchange.results.push(result),
                Record::Shed { what, error, .. } => {
                    let finding =
                        Finding::new(Verdict::Refused, format!("{error} (it refused {what})"));
                    let place = if is_reasoning(&what) {
                        &mut exchange.refused_reasoning
                    } else {
                        &mut exchange.obstacle
                    };
                    place.get_or_insert(finding);
                }
                Record::Replace { .. } => {
                    let detail = format!("{last_error} (it went through with less history)");
                    exchange.obstacle = Some(Finding::new(Verdict::Refused, detail));
                }
                Record::TurnEnd { status: Status::Failed, error: Some(error) } => {
                    exchange.obstacle = Some(match &incidents.last_failure {
                        Some(failure) if incidents.is_failing => of_failure(failure),
                        _ if incidents.is_over_budget => {
                            Finding::new(Verdict::NotRun, "it might have passed the stated limits")
                        }
                        _ => Finding::new(Verdict::Failed, error),
                    });
                }
                _ => {}
            }
        }
        exchange
    }
}

fn is_reasoning(shed: &Shed) -> bool {
    matches!(shed, Shed::Reasoning { .. } | Shed::MessageField { .. } | Shed::EmptyReasoning)
}

fn of_failure(failure: &Failure) -> Finding {
    let is_refusal = failure.status.is_some() || failure.message.starts_with("the server reported");
    Finding::new(if is_refusal { Verdict::Refused } else { Verdict::Failed }, &failure.message)
}
