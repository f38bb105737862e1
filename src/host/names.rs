//! The level of the Lua API, and the names on `ctx` that belong to the host.

/// Raised by each release that adds to the API.
pub const API_LEVEL: u64 = 2;

/// Never add to it, since a plugin may provide a service under any other name. What is new goes on one
/// of these, or on `ctx` itself.
pub const SERVICE_NAMES: [&str; 16] = [
    "agents", "app", "commands", "env", "exec", "fs", "http", "index", "llm", "mcp", "plugins",
    "prompt", "session", "store", "tools", "ui",
];

/// The other keys that `ctx` had at level 1. Never add to it: a plugin may already provide a service
/// under any other name, and whoever injects that gets it in place of the host's.
const FIRST_KEYS: [&str; 18] = [
    "id",
    "paths",
    "on",
    "emit",
    "serial",
    "waterfall",
    "provide",
    "inject",
    "effect",
    "spawn",
    "sleep",
    "after",
    "every",
    "all",
    "timeout",
    "shield",
    "eval",
    "log",
];

pub(super) fn is_host_service(name: &str) -> bool {
    SERVICE_NAMES.contains(&name)
}

/// Whether no plugin may provide a service of that name.
pub(super) fn is_reserved(name: &str) -> bool {
    is_host_service(name) || FIRST_KEYS.contains(&name)
}
