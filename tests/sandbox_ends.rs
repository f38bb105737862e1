//! Nothing outlives Wrench, and a command can be held to limits.

use std::path::Path;

use crate::support::*;

#[test]
fn a_killed_wrench_leaves_no_process_and_no_temporary_folder() {
    // Only confinement can keep track of a process that drops both its session and its variables.
    let cases = [("workspace", "env -i setsid"), ("full", "env -i")];
    for world in World::for_each_user() {
        for (mode, escape) in cases {
            let temp = world.root.join("temp");
            // The output is more than a pipe holds, so the children start only once Wrench attends to the command.
            let line = format!(
                "seq 40000; for how in '' setsid '{escape}'; do ($how /bin/sh -c 'echo $$ >> {mode}; exec sleep 600' &); done; \
                 sleep 600"
            );
            std::fs::create_dir_all(&temp).unwrap();
            let arguments = json!({ "command": line, "timeout": 600 }).to_string();
            let mut command = world.command(&["tool", "call", "bash", &arguments]);
            let mut wrench =
                command.args(["--permissions", mode]).env("TMPDIR", &temp).spawn().unwrap();
            eventually("the children start", || world.read(mode).matches('\n').count() == 3);
            eventually("the children settle", || world.read(mode).lines().all(is_sleeping));
            assert!(!is_empty(&temp));
            wrench.kill().unwrap();
            wrench.wait().unwrap();
            eventually("the children end", || !world.read(mode).lines().any(is_running));
            eventually("the temporary folders go", || is_empty(&temp));
        }
    }
}

fn is_sleeping(pid: &str) -> bool {
    std::fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|it| it.contains("(sleep) S"))
}

fn is_empty(folder: &Path) -> bool {
    folder.read_dir().unwrap().next().is_none()
}

#[test]
fn a_command_is_held_to_the_limits_that_the_config_sets() {
    for world in World::for_each_user() {
        world.config("[sandbox]\nmemory_mb = 200\nprocesses = 500");
        let allocate = |mb| format!("/usr/bin/python3 -c 'bytes({mb} << 20)'");
        world.bash(&allocate(20), &[]).ok();
        world.bash(&allocate(400), &[]).fails(1, "`memory_mb` under [sandbox]");
        has(world.bash("ulimit -u; ulimit -u 501", &[]).fails(1, "cannot modify"), "500\n");
    }
}
