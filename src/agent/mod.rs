//! The loop, the tool pipeline, prompt assembly and approvals.

mod approval;
mod catalogue;
mod frontend;
mod gate;
mod handle;
mod journal;
mod keys;
mod login;
mod mode;
mod model_settings;
mod pending_tools;
mod pipeline;
mod preamble;
mod prefix;
mod provider;
mod request;
mod route;
mod runtime;
pub mod schema;
mod step;
mod tool;
mod turn;

pub use approval::{Answer, Approval, Authority, Grant};
pub use catalogue::{ModelCatalogue, ModelFacts};
pub use frontend::{Event, Format, Frontend, Span};
pub use handle::{Agent, Opening, Start};
pub use login::Login;
pub use mode::{Preset, ToolFilter};
pub use pipeline::{Call, Caller};
pub use preamble::Section;
pub use provider::{Provider, ProviderSpec};
pub use route::{Route, message_value};
pub use runtime::{Options, Runtime};
pub use tool::{Tool, ToolSpec};
pub use turn::{Delivery, Input, Outcome};
