//! Commands on a pseudo-terminal, under both back ends of the sandbox.

use serde_json::json;

use crate::support::*;

const SCRIPT: &str = "test -t 0 && stty size; echo by-tty > /dev/tty; echo by-name > /dev/stderr
touch inside; touch ../outside/new; cat ~/.ssh/id; echo finished";

#[test]
fn a_command_on_a_terminal_can_use_it_and_is_confined() {
    for lacks_namespaces in [false, true] {
        for mut world in World::for_each_user() {
            world.lacks_namespaces = lacks_namespaces;
            world.config("[sandbox]\nbasic = true\n");
            world.write("../outside/file", "outside");
            world.write("../home/.ssh/id", "ssh-secret");
            let args = json!({ "command": SCRIPT, "terminal": true, "wait_for": "finished" });
            let screen = world.tool("job_start", args, &[]).ok();
            has(&screen, "40 120\nby-tty\nby-name\n");
            lacks(&screen, "ssh-secret");
            assert!(world.exists("inside"));
            assert!(!world.exists("../outside/new"));
        }
    }
}
