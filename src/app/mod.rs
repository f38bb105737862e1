//! What plugins fill and interfaces read: commands, the look, MCP servers, and the open sessions.

mod action;
mod commands;
mod controls;
mod key;
mod look;
mod manager;
mod mcp_servers;
mod server_spec;
mod state;
mod subcommands;

pub use action::{Action, Edit};
pub use commands::{Command, CommandLine};
pub use controls::{Binding, Completer, Keymap, PluginKey};
pub use key::{Key, Modifiers};
pub use look::{
    CardRenderer, Drawn, PageSpec, PanelPlace, PanelSpec, StatusPart, Styled, StyledLines, Theme,
};
pub use manager::{Attachment, KeepIn, LayerConfig, Manager, Provenance, Switch};
pub use mcp_servers::McpServer;
pub use server_spec::ServerSpec;
pub use state::App;
pub use subcommands::Subcommand;
