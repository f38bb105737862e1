#[expect(dead_code, reason = "the rest serves the fuzz tests in src")]
#[path = "../../src/kernel/fuzz.rs"]
pub mod fuzz;
mod model;
mod sdk;
mod site;
mod strict;
mod terminal;
mod toolchain;
pub mod vendors;
mod world;

use std::time::{Duration, Instant};

pub use model::*;
pub use sdk::Sdk;
pub use serde_json::{Value, json};
pub use site::Site;
pub use strict::signature;
pub use terminal::Terminal;
pub use toolchain::Toolchain;
pub use world::*;

/// Waits for something that must come to pass. The limit only keeps a failure from hanging.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(60), "never happened: {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[track_caller]
pub fn has(text: impl AsRef<str>, part: &str) {
    assert!(text.as_ref().contains(part), "expected {part:?} in:\n{}", text.as_ref());
}

#[track_caller]
pub fn lacks(text: impl AsRef<str>, part: &str) {
    assert!(!text.as_ref().contains(part), "did not expect {part:?} in:\n{}", text.as_ref());
}

pub fn is_running(pid: &str) -> bool {
    std::fs::read_to_string(format!("/proc/{}/stat", pid.trim()))
        .is_ok_and(|stat| !stat.contains(") Z"))
}

pub fn signal(child: &std::process::Child, signal: i32) {
    // SAFETY: the id is that of a child that has not been waited for.
    assert_eq!(unsafe { libc::kill(child.id() as i32, signal) }, 0);
}

/// A plugin with one tool, `name`, whose `run(args, call)` has that body.
pub fn tool_plugin(name: &str, head: &str, body: &str) -> String {
    format!(
        "return {{ {head} apply = function(ctx, config) ctx.tools.register({{ name = '{name}', \
            description = 'A test.', \
         run = function(args, call)\n{body}\nend }}) end }}"
    )
}

/// A plugin whose tool `name` returns that text.
pub fn constant(name: &str, text: &str) -> String {
    tool_plugin(name, "inject = { 'tools' },", &format!("return '{text}'"))
}

pub fn guard(body: &str) -> String {
    format!(
        "return {{ permissions = {{ guard = true }}, apply = function(ctx) ctx.on('tools/pre-execute', \
            function(call)\n{body}\nend) end }}"
    )
}
