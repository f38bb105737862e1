//! One request, and the settings that follow from its model and from what its server has refused.

use std::rc::Rc;

use super::{Model, Protocol, effort, settings::Thinking};
use crate::session::{Item, Parameters, Preamble, Shed};

const MIN_OUTPUT: u64 = 1024;

#[derive(Clone)]
pub struct Request {
    pub model: Model,
    pub parameters: Parameters,
    pub session: String,
    pub preamble: Preamble,
    pub history: Vec<Rc<Item>>,
    /// About how many tokens all that is.
    pub size: u64,
    pub sheds: Vec<Shed>,
}

impl Request {
    pub(super) fn has_shed(&self, shed: &Shed) -> bool {
        self.sheds.contains(shed)
    }

    pub(super) fn has_shed_parameter(&self, name: &str) -> bool {
        self.sheds.iter().any(|shed| matches!(shed, Shed::Parameter { path } if path == name))
    }

    /// Whether the images of the message with that seq go to the model.
    pub(super) fn sends_images(&self, seq: u64) -> bool {
        let covers =
            |shed: &Shed| matches!(shed, Shed::Images { from, to } if (*from..*to).contains(&seq));
        self.model.settings.images != Some(false) && !self.sheds.iter().any(covers)
    }

    /// Whether the signed reasoning of the reply with that seq goes back to its author.
    pub(super) fn sends_reasoning(&self, seq: u64) -> bool {
        !self.sheds.iter().any(|shed| matches!(shed, Shed::Reasoning { to } if seq < *to))
    }

    /// Whether new tools are declared in the vendor's own way.
    pub(super) fn has_inline_tools(&self, protocol: Protocol) -> bool {
        self.model.settings.inline_tools
            && protocol != Protocol::Chat
            && self.preamble.tools.extensible
            && !self.has_shed(&Shed::InlineTools)
    }

    /// The levels of effort that the model is known to have.
    pub(super) fn efforts(&self) -> Option<&[String]> {
        let learned = self.sheds.iter().rev().find_map(|shed| match shed {
            Shed::Efforts { supported } => Some(supported),
            _ => None,
        });
        learned.or(self.model.settings.efforts.as_ref()).map(Vec::as_slice)
    }

    /// The level to send: of those that the model has, the nearest to the one that is asked for.
    pub(super) fn effort(&self, protocol: Protocol) -> Option<&str> {
        let wanted = self.parameters.effort.as_deref().or(self.model.settings.effort.as_deref())?;
        let supported: Vec<&str> = match (self.efforts(), protocol, self.model.settings.thinking) {
            (Some(known), ..) => known.iter().map(String::as_str).collect(),
            (None, Protocol::Messages, _) => effort::OF_MESSAGES.into(),
            (None, _, Thinking::Deepseek) => effort::OF_DEEPSEEK.into(),
            (None, ..) => effort::LEVELS.into(),
        };
        effort::nearest(wanted, &supported)
    }

    /// The output limit, if one is set.
    pub(super) fn max_tokens(&self) -> Option<u64> {
        let wanted = self.parameters.max_tokens.or(self.model.settings.max_tokens)?;
        Some(self.capped(wanted))
    }

    /// No more than the model can write, nor than the window has room for: some servers count both.
    pub(super) fn capped(&self, tokens: u64) -> u64 {
        let room =
            self.model.settings.window().saturating_sub(self.size.saturating_add(self.size / 20));
        let learned = self.sheds.iter().filter_map(|shed| match shed {
            Shed::OutputLimit { tokens } => Some(*tokens),
            _ => None,
        });
        learned
            .chain(self.model.settings.output_limit)
            .fold(tokens.min(room.max(MIN_OUTPUT)), u64::min)
    }
}
