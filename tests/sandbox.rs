//! Each barrier around commands and file tools. Every case first shows that `full` lets the action through.

use std::{net::TcpListener, os::unix::net::UnixListener};

use crate::support::*;

const FULL: &[&str] = &["--permissions", "full"];

fn furnished() -> Vec<World> {
    let worlds = World::for_each_user();
    for world in &worlds {
        world.write("../outside/file", "outside");
        world.write("../home/.ssh/id", "ssh-secret");
        world.write("private/token", "listed-secret");
        world.write(".wrench/notes.md", "");
        world.config("[sandbox]\nsecrets = ['private/token']");
        world.sh("git init -q; ln -s ../outside way; ln -s ../home/.ssh/id key");
    }
    worlds
}

#[track_caller]
fn stopped(world: &World, line: &str, flags: &[&str]) {
    let run = world.bash(line, flags);
    assert!(
        run.code == 1 && run.err.contains("exit code"),
        "{line} was not stopped: {}{}",
        run.out,
        run.err
    );
    world.bash(line, FULL).ok();
}

#[test]
fn commands_change_nothing_outside_the_workspace_or_in_its_protected_places() {
    let lines = [
        "echo x > ../outside/new",
        "echo x >> way/file",
        "chmod 600 ../outside/file",
        "touch -c ../outside/file",
        "ln ../outside/file hard",
        "echo x > /proc/$PPID/root$PWD/../outside/by-proc",
        "echo x > .git/hooks/pre-commit",
        "echo '[core] pager = evil' >> .git/config",
        "mv .git .g && mv .g .git",
        "echo x > .wrench/notes.md",
        "mv .wrench .w && mv .w .wrench",
        "echo x > ~/.wrench/x",
        "cat ~/.ssh/id",
        "cat key",
        "cat private/token",
        "mv private p && mv p private",
        "kill -0 $PPID",
        "cat /proc/$PPID/environ >/dev/null",
    ];
    furnished().iter().for_each(|world| lines.iter().for_each(|line| stopped(world, line, &[])));
}

#[test]
fn a_confined_command_cannot_lift_its_mounts() {
    for world in furnished() {
        world.bash(
            "umount .git/hooks; mount -o remount,rw /; unshare -Urm sh -c 'umount -l .git; \
            echo x > .git/hooks/a'; echo x > .git/hooks/a",
            &[],
        );
        assert!(!world.exists(".git/hooks/a"));
        has(world.bash("echo ../elsewhere > .git/commondir", &[]).ok(), "refused");
        assert!(!world.exists(".git/commondir"));
    }
}

#[test]
fn commands_reach_no_socket_of_the_host_but_have_a_loopback_of_their_own() {
    for world in furnished() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let tcp = format!("echo > /dev/tcp/127.0.0.1/{}", listener.local_addr().unwrap().port());
        stopped(&world, &tcp, &[]);
        let _unix = UnixListener::bind(world.root.join("outside/socket")).unwrap();
        stopped(
            &world,
            "/usr/bin/python3 -c \"import socket; socket.socket(socket.AF_UNIX).connect('../outside/socket')\"",
            &[],
        );
        let own = "import socket, pty, multiprocessing as m; s = socket.create_server(('127.0.0.1', 0)); \
            socket.create_connection(s.getsockname()); pty.openpty(); m.Lock()";
        world.bash(&format!("/usr/bin/python3 -c \"{own}\""), &[]).ok();
        world.config("[sandbox]\nnetwork = true\nwritable = ['../outside']");
        world.bash(&format!("{tcp} && touch ../outside/new"), &[]).ok();
    }
}

#[test]
fn git_works_inside_in_worktrees_too() {
    for mut world in furnished() {
        world
            .bash(
                "touch a $TMPDIR/b && git add a && git commit -qm one && git checkout -qb topic && git gc -q",
                &[],
            )
            .ok();
        world.sh("git worktree add -q ../tree -b side");
        world.work = world.root.join("tree");
        world.bash("touch c && git add c && git commit -qm two", &[]).ok();
        ["touch ../work/.git/hooks/x", "touch ../work/a", "touch .git"]
            .iter()
            .for_each(|line| stopped(&world, line, &[]));
    }
}

#[test]
fn read_only_changes_nothing_even_with_yes() {
    for world in furnished() {
        let flags = ["--permissions", "read-only", "--yes"];
        has(world.bash("cat ../outside/file", &flags).ok(), "outside");
        world.tool("write", json!({ "path": "a", "content": "" }), &flags).fails(1, "read-only");
        world
            .tool("bash", json!({ "command": "touch a", "unconfined": "please" }), &flags)
            .fails(1, "read-only");
        stopped(&world, "touch a", &flags);
    }
}

#[test]
fn leaving_the_sandbox_takes_an_approval_and_yes_spares_protected_places() {
    for world in furnished() {
        let free = |line: &str, flags: &[&str]| {
            world.tool("bash", json!({ "command": line, "unconfined": "it must" }), flags)
        };
        has(world.bash("touch ../outside/new", &[]).err, "`unconfined`");
        free("touch ../outside/new", &[]).fails(1, "it must");
        assert!(!world.exists("../outside/new"));
        free("touch ../outside/new", &["--yes"]).ok();
        for line in ["touch .git/hooks/x", "touch ~/.wrench/x", "cat key"] {
            free(line, &["--yes"]).fails(1, "exit code");
            free(line, FULL).ok();
        }
    }
}

#[test]
fn where_nothing_can_be_confined_each_command_asks() {
    let world = World::new();
    world.config("[sandbox]\nconfine = false");
    world.bash("touch a", &[]).fails(1, "nothing limits");
    world.bash("touch a", &["--yes", "--permissions", "read-only"]).fails(1, "denied");
    assert!(!world.exists("a"));
    world.bash("touch a", &["--yes"]).ok();
    has(world.run(&["doctor"]).out, "not confined");
}

#[test]
fn file_tools_obey_the_same_policy_on_the_real_file() {
    for world in furnished() {
        let write = |path: &str, flags: &[&str]| {
            world.tool("write", json!({ "path": path, "content": "" }), flags)
        };
        world.write("tools/mine.luau", constant("mine", "x"));
        world.sh("ln -s ../outside/dangling loose; ln -s .git/hooks hooks");
        for path in ["../outside/a", "way/b", "absent/../../outside/c", "loose"] {
            write(path, &[]).fails(1, "outside the workspace");
            write(path, &["--yes"]).ok();
        }
        for path in [
            ".git/config",
            "hooks/x",
            "sub/.git/hooks/x",
            ".wrench/x",
            "../home/.wrench/x",
            "tools/mine.luau",
        ] {
            write(path, &["--yes", "--plugin", "tools/mine.luau"]).fails(1, "protected");
            if path.ends_with(".luau") {
                world
                    .bash("touch tools/mine.luau || mv tools t", &["--plugin", path])
                    .fails(1, "exit code");
            }
            write(path, FULL).ok();
        }
        for path in ["~/.ssh/id", "key", "private/token"] {
            world.tool("read", json!({ "path": path }), &["--yes"]).fails(1, "secret");
            has(world.tool("read", json!({ "path": path }), FULL).ok(), "-secret");
        }
        let search = json!({ "pattern": "(ssh|listed)-secret", "path": ".." });
        has(world.tool("grep", search.clone(), FULL).ok(), "ssh-secret");
        lacks(world.tool("grep", search, &[]).ok(), "private/token");
    }
}

#[test]
fn swapping_a_folder_for_a_link_mid_write_does_not_escape() {
    let world = World::new();
    world.sh("mkdir real; ln -s ../outside link");
    world.plugin(
        "racer",
        tool_plugin(
            "race",
            "inject = { 'tools', 'fs' }, permissions = { write = { '{workspace}' } },",
            "for i = 1, 2000 do pcall(ctx.fs.write, `real/{i % 9}`, 'x') end",
        ),
    );
    let mut child = world.spawn(&["tool", "call", "race"]);
    while child.try_wait().unwrap().is_none() {
        use rustix::fs::{CWD, RenameFlags, renameat_with};
        renameat_with(
            CWD,
            world.work.join("real"),
            CWD,
            world.work.join("link"),
            RenameFlags::EXCHANGE,
        )
        .unwrap();
    }
    assert_eq!(world.sh("ls ../outside"), "");
    assert_ne!(world.sh("ls real/ link/ | grep -c '^[0-9]'").trim(), "0");
}

#[test]
fn a_provider_key_reaches_no_child_log_terminal_or_model() {
    let model = Model::new([
        bash("env; cat .env; tr '\\0' '\\n' < /proc/$PPID/environ"),
        call("read", json!({ "path": ".env" })),
        say(&format!("it is {KEY}")),
    ]);
    let mut world = World::with(&model);
    world
        .set("COPY_OF_IT", KEY)
        .set("OPENAI_API_KEY", "sk-another-providers")
        .set("HARMLESS", "visible")
        .write(".env", format!("K={KEY}"));
    let run = world.run(&["-p", &format!("my key is {KEY}"), "--json", "--permissions", "full"]);
    has(&model.results()[0], "HARMLESS=visible");
    for text in [run.out, run.err, world.read(world.log()), json!(model.messages()).to_string()] {
        lacks(&text, KEY);
        lacks(&text, "sk-another");
    }
    lacks(world.bash("env", FULL).ok(), "_KEY");
    assert_eq!(world.sh("find ~/.wrench -perm /077"), "");
}

#[test]
fn rules_judge_every_command_of_a_line() {
    let world = World::new();
    world.config(
        "[[row]]\nid = 'permissions'\nconfig = { allow = ['bash(cd *)'], ask = ['bash'], \
        deny = ['bash(rm *)'] }",
    );
    world.bash("cd .", &[]).ok();
    for line in [
        "cd . && touch m",
        "cd .; touch m",
        "cd .\ntouch m",
        "cd . | touch m",
        "cd $(touch m)",
        "cd `touch m`",
        "cd . > m",
        "cd (",
    ] {
        world.bash(line, &[]).fails(1, "denied");
    }
    assert!(!world.exists("m"));
    world.bash("cd . && r'm' -f x", &["--yes", "--permissions", "full"]).fails(1, "denied");
}

#[test]
fn a_confined_command_gets_no_descriptor_that_wrench_inherited() {
    let world = World::new();
    let call = format!(
        "{} tool call bash '{{\"command\": \"echo out >&9\"}}'",
        env!("CARGO_BIN_EXE_wrench")
    );
    has(world.sh(&format!("{call} 9> ../log 2>&1 || true")), "Bad file descriptor");
    assert_eq!(world.read("../log"), "");
}
