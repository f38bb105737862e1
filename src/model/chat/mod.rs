//! Chat completions, as OpenAI, DeepSeek and most local servers speak them.

mod decode;
mod encode;

pub(super) use decode::Stream;
pub(super) use encode::{body, head};
