//! Decides how a changed prompt or list of tools reaches the model: appended, or by a new prefix.

use std::rc::Rc;

use super::Tool;
use crate::{
    kernel::Entry,
    session::{Amendment, History, Preamble, Record, describe_prompt_change},
};

/// Billing less history than this again costs next to nothing. Providers cache no less, either.
pub const SHORT_HISTORY_TOKENS: u64 = 1024;

/// The prompt and tools that the model should have now.
pub(super) struct WantedPreamble {
    pub prompt: String,
    /// By name.
    pub tools: Vec<Rc<Entry<Tool>>>,
    /// Whether `call_tool` may be listed.
    pub extensible: bool,
}

impl WantedPreamble {
    pub fn to_prefix(&self) -> Preamble {
        Preamble::new(
            &self.prompt,
            self.tools.iter().map(|tool| Tool::schema_of(tool)).collect(),
            self.extensible,
        )
    }

    /// The records that bring `told` up to date. `is_cheap` allows a new prefix.
    pub fn records(&self, told: &Preamble, is_cheap: bool) -> Vec<Record> {
        let amendment = self.amendment(told);
        let adds_tools = amendment.as_ref().is_some_and(|amendment| !amendment.added.is_empty());
        // A plugin has taken the name, and a request cannot list it twice.
        let takes_call_tool =
            self.tools.iter().any(|tool| tool.name == crate::model::call_tool::NAME);
        let must_rewrite = if told.tools.extensible { takes_call_tool } else { adds_tools };
        let is_outdated = amendment.is_some()
            || !told.amendments.is_empty()
            || told.tools.extensible != self.extensible;
        if must_rewrite || is_cheap && is_outdated {
            return self.rewrite(told);
        }
        amendment.map(Record::Amendment).into_iter().collect()
    }

    /// The records that make this the prefix. Either clears the amendments.
    pub fn rewrite(&self, told: &Preamble) -> Vec<Record> {
        let wanted = self.to_prefix();
        let has_same_tools =
            wanted.tools.schemas == told.tools.schemas && self.extensible == told.tools.extensible;
        let mut records = Vec::new();
        if wanted.prompt != told.prompt || has_same_tools && !told.amendments.is_empty() {
            records.push(Record::Prompt { text: self.prompt.clone() });
        }
        if !has_same_tools {
            records.push(Record::Tools {
                tools: wanted.tools.schemas.clone(),
                extensible: self.extensible,
            });
        }
        records
    }

    /// None if the model knows all of it.
    fn amendment(&self, told: &Preamble) -> Option<Amendment> {
        let mut amendment = Amendment::default();
        if told.current_prompt() != self.prompt {
            amendment.text = describe_prompt_change(told.current_prompt(), &self.prompt);
            amendment.prompt = Some(self.prompt.clone());
        }
        let mut known = told.current_tools();
        for tool in &self.tools {
            if !known.remove(tool.name.as_str()).is_some_and(|schema| Tool::fits(tool, schema)) {
                amendment.added.push(Tool::schema_of(tool));
            }
        }
        amendment.removed = known.into_keys().map(str::to_owned).collect();
        let is_empty = amendment.prompt.is_none()
            && amendment.added.is_empty()
            && amendment.removed.is_empty();
        (!is_empty).then_some(amendment)
    }
}

/// Whether a new prefix would lose little: history is short, it has just been compacted, the model is
/// new to it, or the provider has let its cache go.
pub(super) fn is_rewrite_cheap(history: &History, cache_ttl: Option<u64>) -> bool {
    let now = jiff::Timestamp::now().as_millisecond();
    if cache_ttl.is_some_and(|ttl| history.cache.has_expired(now, ttl)) {
        return true;
    }
    let mut tokens = 0;
    for item in history.items.iter().take(history.cache.intact()) {
        tokens += item.message.tokens();
        if tokens >= SHORT_HISTORY_TOKENS {
            return false;
        }
    }
    true
}
