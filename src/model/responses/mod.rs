//! OpenAI's Responses protocol.

mod decode;
mod encode;

pub(super) use decode::Stream;
pub(super) use encode::{body, head};
