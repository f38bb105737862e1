//! The rows of the table.

const CHECKS: [&str; 6] =
    ["tool call", "parallel calls", "replayed reasoning", "image", "added tool", "cache hit"];

#[derive(Clone, Copy)]
pub enum Verdict {
    Works,
    /// The server took the request, but the model or the cache did not do what was hoped.
    NotDone,
    /// The server answered with an error.
    Refused,
    /// No answer came, or none that can be read.
    Failed,
    NotApplicable,
    NotRun,
}

impl Verdict {
    pub fn label(self) -> &'static str {
        match self {
            Self::Works => "works",
            Self::NotDone => "not done",
            Self::Refused => "REFUSED",
            Self::Failed => "FAILED",
            Self::NotApplicable => "n/a",
            Self::NotRun => "not run",
        }
    }

    pub fn is_fine(self) -> bool {
        matches!(self, Self::Works | Self::NotApplicable)
    }
}

#[derive(Clone)]
pub struct Finding {
    pub verdict: Verdict,
    pub detail: String,
}

impl Finding {
    pub fn new(verdict: Verdict, detail: impl Into<String>) -> Self {
        Self { verdict, detail: detail.into() }
    }
}

pub struct Row {
    pub name: &'static str,
    pub finding: Finding,
}

impl Row {
    /// The findings are in the order of `CHECKS`.
    pub fn table(findings: [Finding; CHECKS.len()]) -> Vec<Self> {
        CHECKS.into_iter().zip(findings).map(|(name, finding)| Self { name, finding }).collect()
    }
}
