//! Which encoder serves which protocol.

use super::{Protocol, body::Body, chat, encoder::Encoder, messages, responses};
use crate::kernel::Json;

impl Protocol {
    /// Below the provider's base URL.
    pub(super) fn path(self) -> &'static str {
        match self {
            Self::Chat => "chat/completions",
            Self::Messages => "messages",
            Self::Responses => "responses",
        }
    }

    /// The body without its tools and history.
    pub(super) fn head(self, encoder: &Encoder<'_>) -> Json {
        match self {
            Self::Chat => chat::head(encoder),
            Self::Messages => messages::head(encoder),
            Self::Responses => responses::head(encoder),
        }
    }

    pub(super) fn body(self, encoder: &Encoder<'_>) -> Body {
        match self {
            Self::Chat => chat::body(encoder),
            Self::Messages => messages::body(encoder),
            Self::Responses => responses::body(encoder),
        }
    }
}
