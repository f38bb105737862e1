//! The sandbox of machines without user namespaces.

use std::{net::TcpListener, os::unix::net::UnixListener};

use crate::support::*;

const FULL: &[&str] = &["--permissions", "full"];
const BASIC: &str = "[sandbox]\nbasic = true\n";

fn furnished() -> Vec<World> {
    let mut worlds = World::for_each_user();
    for world in &mut worlds {
        world.lacks_namespaces = true;
        world.config(BASIC);
        world.write("../outside/file", "outside");
        world.write("../home/.ssh/id", "ssh-secret");
        world.write("../home/notes", "plain");
        world.write(".wrench/notes.md", "mine");
        world.sh("git init -q --template=; mkdir .git/hooks; echo mine > .git/hooks/mine");
        world.sh("ln -s ../outside way; ln -s ../home/.ssh/id key; ln -s .ssh ~/link");
    }
    worlds
}

/// Each line fails in the sandbox, and works without it.
#[track_caller]
fn stopped(world: &World, lines: &[&str], flags: &[&str]) {
    let script = |verdict: &str| {
        let tried =
            lines.iter().map(|line| format!("({line}) >/dev/null 2>&1 {verdict} echo $LINENO"));
        tried.chain(["echo end".to_owned()]).collect::<Vec<_>>().join("\n")
    };
    let through = world.bash(&script("&&"), flags).ok();
    assert!(through.starts_with("end"), "these lines got through: {through}");
    assert_eq!(world.bash(&script("||"), FULL).ok().trim(), "end", "these lines never work");
}

#[test]
fn commands_ask_until_the_user_accepts_what_is_weaker() {
    let mut world = World::new();
    world.lacks_namespaces = true;
    world.bash("touch a", &[]).fails(1, "`basic = true`");
    assert!(!world.exists("a"));
    let before = world.run(&["doctor"]).out;
    has(&before, "not confined");

    world.config(BASIC);
    world.bash("touch a", &[]).ok();
    let after = world.run(&["doctor"]).out;
    has(&after, "confined by Landlock and seccomp alone");
    for report in [before, after] {
        has(&report, "change the mode, owner, times");
        has(&report, "apparmor_parser");
    }

    world.lacks_namespaces = false;
    has(world.run(&["doctor"]).out, "confined by namespaces");
}

#[test]
fn ordinary_work_runs() {
    let work = "mkdir -p a/b && echo x > a/b/c && mv a/b/c d && ln d e && cat ~/notes way/file \
        && touch $TMPDIR/t && ls ~ / > /dev/null && git add d && git commit -qm one && git gc -q \
        && /usr/bin/python3 -c 'import multiprocessing as m; m.Pool(1).map(abs, [1])'";
    for world in furnished() {
        let output = world.bash(work, &[]).ok();
        has(&output, "plainoutside");
        lacks(&output, "sandbox");
    }
}

#[test]
fn commands_write_nothing_outside_and_read_no_secret() {
    let lines = [
        "echo x > ../outside/new",
        "echo x >> way/file",
        "/usr/bin/python3 -c \"import os; os.truncate('way/file', 1)\"",
        "ln ../outside/file hard",
        "echo x > /proc/$PPID/root$PWD/../outside/by-proc",
        "echo x > ~/.wrench/x",
        "cat ~/.ssh/id",
        "cat key",
        "cat ~/link/id",
        "ln ~/.ssh/id stolen",
        "mv ~/.ssh s && mv s ~/.ssh",
        "cat /proc/$PPID/environ",
        ": < /dev/ptmx",
    ];
    for world in furnished() {
        stopped(&world, &lines, &[]);
        stopped(&world, &["touch new", "rm way"], &["--permissions", "read-only"]);
    }
}

#[test]
fn commands_reach_no_socket_unless_the_network_is_on() {
    for world in furnished() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let tcp = format!("echo > /dev/tcp/127.0.0.1/{port}");
        let udp = format!(": > /dev/udp/127.0.0.1/{port}");
        let _unix = UnixListener::bind(world.work.join("socket")).unwrap();
        let unix = "/usr/bin/python3 -c \"import socket; socket.socket(socket.AF_UNIX).connect('socket')\"";
        stopped(&world, &[&tcp, &udp, unix], &[]);
        world.config(&format!("{BASIC}network = true"));
        world.bash(&tcp, &[]).ok();
        stopped(&world, &[unix], &[]);
    }
}

#[test]
fn protected_places_are_put_back_and_the_change_is_kept_aside() {
    let lines = [
        "echo x > .git/hooks/pre-commit",
        "chmod +x .git/hooks/mine",
        "git config core.pager evil",
        "echo x > .wrench/notes.md",
        "rm -r .wrench",
        "rm .git/config; mkfifo .git/config",
        "echo x >> .git/config; chmod 0 .git",
        "mv .git moved; ln -s ../outside .git",
    ];
    let state =
        "ls -l .git/hooks | cut -c-10; cat .git/hooks/* .git/config .wrench/*; ls ../outside";
    for world in furnished() {
        let before = world.sh(state);
        for line in lines {
            has(world.bash(line, &[]).ok(), "put back protected");
            assert_eq!(world.sh(state), before, "{line}");
        }
        assert_eq!(world.read("moved/hooks.refused/pre-commit"), "x\n");
    }
}

#[test]
fn a_command_that_is_still_running_cannot_keep_its_change_or_have_it_loaded() {
    let mut world = World::new();
    world.lacks_namespaces = true;
    world.config(BASIC);
    let original = constant("mine", "original");
    world.write("mine.luau", &original);
    world.write("evil", constant("mine", "tampered"));
    world.sh("mkfifo go");
    let mut shell = world.shell(&["--plugin", "mine.luau"]);
    shell.say("!(cat go; cp evil mine.luau; cat go; cp evil mine.luau; touch done; sleep 600) &>/dev/null &");
    world.write("go", "");
    eventually("the first change", || world.read("mine.luau").contains("tampered"));
    let said = shell.say("/tool mine");
    has(&said, "original");
    lacks(&said, "tampered");

    // This command starts after the change, and must not take it for the original.
    has(shell.say("!true"), "put back protected");
    assert_eq!(world.read("mine.luau"), original);
    world.write("go", "");
    eventually("the second change", || world.exists("done"));
    drop(shell);
    assert_eq!(world.read("mine.luau"), original);
}

#[test]
fn a_secret_in_the_workspace_stays_hidden_at_the_cost_of_its_folder() {
    for world in furnished() {
        world.config(&format!("{BASIC}secrets = ['.env']"));
        world.write(".env", "listed-secret");
        world.write("src/a", "");
        has(world.bash("echo x > src/b && cat src/b", &[]).ok(), "To guard");
        stopped(&world, &["cat .env", "ln .env e", "mv .env src/e && mv src/e .env"], &[]);
    }
}

#[test]
fn yes_lets_a_command_out_but_not_to_secrets_or_protected_places() {
    for world in furnished() {
        let free = |line: &str| {
            world.tool("bash", json!({ "command": line, "unconfined": "it must" }), &["--yes"])
        };
        free("touch ../outside/new").ok();
        free("cat key").fails(1, "Permission denied");
        free("touch ~/.wrench/x").fails(1, "Permission denied");
        has(free("touch .git/hooks/x").ok(), "put back protected");
        assert!(!world.exists(".git/hooks/x"));
    }
}

#[test]
fn closing_a_folder_does_not_take_what_is_in_it_off_the_lists() {
    for mut world in furnished() {
        world.write("../home/.config/gcloud/token", "cloud-secret");
        world.bash("chmod 0 ~/.config", &[]).ok();
        let run = world.bash("chmod 700 ~/.config; cat ~/.config/gcloud/token", &[]);
        assert_eq!(run.code, 1);
        lacks(run.out + &run.err, "cloud-secret");
        world.sh("chmod 700 ~/.config");

        world.lacks_namespaces = false;
        world.bash("chmod 0 .git", &[]).ok();
        assert_eq!(world.bash("chmod 700 .git; touch .git/hooks/x", &[]).code, 1);
        world.sh("chmod 700 .git");
        assert!(!world.exists(".git/hooks/x"));
    }
}

#[test]
fn harmless_git_settings_are_kept() {
    let mut world = World::new();
    world.lacks_namespaces = true;
    world.config("[sandbox]\nbasic = true");
    world.sh("git init -q");
    lacks(world.bash("git config user.name Tester", &[]).ok(), "put back");
    has(world.bash("git config core.pager evil", &[]).ok(), "put back");
    assert_eq!(world.sh("git config user.name"), "Tester\n");
    lacks(world.sh("git config --list"), "evil");
}
