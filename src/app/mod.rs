//! What plugins fill and interfaces read: commands, the look, MCP servers, and the open sessions.

mod commands;
mod look;
mod manager;
mod mcp_servers;
mod server_spec;
mod state;
mod subcommands;

pub use commands::{Command, CommandLine};
pub use look::{CardRenderer, PageSpec, StatusPart, Styled, Theme};
pub use manager::{Attachment, KeepIn, LayerConfig, Manager, Provenance, Switch};
pub use mcp_servers::McpServer;
pub use server_spec::ServerSpec;
pub use state::App;
pub use subcommands::Subcommand;
