//! `ctx.mcp`: connections to the declared MCP servers.

mod assignment;
mod connection;
mod handler;
mod service;
mod stdio;

pub use service::METHODS;
