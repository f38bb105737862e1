//! Anthropic's Messages protocol.

mod conversation;
mod decode;
mod encode;

pub(super) use decode::Stream;
pub(super) use encode::{INLINE_TOOLS_BETA, body, head};
