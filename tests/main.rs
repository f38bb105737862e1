//! The real binary and loader, against loopback servers. Lua tests sit beside their plugins; `lua` runs them.

mod abuse;
mod catalogue;
mod composition;
mod create;
mod fallbacks;
mod formats;
mod headless;
mod install;
mod lifecycle;
mod local_servers;
mod lua;
mod presets;
mod protocols;
mod quirks;
mod repl;
mod rights;
mod sandbox;
mod sdk;
mod serving;
mod sessions;
mod shell;
mod support;
mod trust;
mod turns;
mod vm;
