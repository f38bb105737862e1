//! Agents: their state, the loop, the tool pipeline and approvals.

mod access;
mod agents;
mod approval;
pub mod approver;
mod call;
pub mod events;
mod frontend;
mod gate;
mod handle;
mod inbox;
mod journal;
pub mod modes;
mod own_command;
mod pending_tools;
mod pipeline;
mod pre_step;
mod prefix;
mod preset;
mod request;
mod runtime;
pub mod schema;
pub mod sections;
mod tool;
mod tool_batch;
pub mod turn;
pub mod veto;

pub use agents::{Agents, Opening, Start};
pub use approval::{Answer, Approval, ApprovalKind, Authority, Grant};
pub use call::{Call, Caller};
pub use frontend::{Event, Format, Frontend, Sender, Span};
pub use handle::Agent;
pub use inbox::{Author, Delivery, Input, Outcome};
pub use pipeline::call_tool;
pub use preset::{Enter, Preset, ToolFilter};
pub use runtime::{Consent, Runtime, Section};
pub use tool::{Tool, ToolSpec};
