//! The bash tool never hangs, never floods, and leaves nothing behind.

use crate::support::*;

const STUBBORN: &str = "bash -c 'trap \"\" TERM; echo $$ > pid; exec sleep 600'";

#[test]
fn a_background_child_does_not_hold_the_call_and_ends_with_wrench() {
    for flags in [&[][..], &["--permissions", "full"]] {
        for launcher in ["", "setsid", "setsid env -i"] {
            let world = World::new();
            let out = world
                .bash(
                    &format!(
                        "{launcher} {STUBBORN} & until [ -s pid ]; do sleep 0.01; done; echo hi"
                    ),
                    flags,
                )
                .ok();
            has(&out, "hi");
            assert!(launcher.contains("env") || out.contains("still running"), "{out}");
            assert!(!is_running(&world.read("pid")), "{launcher}");
        }
    }
}

#[test]
fn a_timeout_ends_all_that_the_command_started() {
    let world = World::new();
    let mut shell = world.shell(&[]);
    has(
        shell.say(&format!(
            "/tool bash {}",
            json!({ "command": format!("setsid {STUBBORN} & sleep 600"), "timeout": 2 })
        )),
        "timed out",
    );
    assert!(!world.read("pid").is_empty() && !is_running(&world.read("pid")));
}

#[test]
fn hangup_and_termination_end_children_too() {
    for number in [libc::SIGHUP, libc::SIGTERM, libc::SIGINT] {
        let world = World::with(&Model::new([bash(&format!("{STUBBORN} & wait"))]));
        let mut child = world.spawn(&["-p", "go"]);
        eventually("the command starts", || world.read("pid").ends_with('\n'));
        signal(&child, number);
        assert_eq!(child.wait().unwrap().code(), Some(128 + number));
        assert!(!is_running(&world.read("pid")));
        assert!(world.records().iter().any(|it| it["type"] == "result" && it["error"] == true));
    }
}

#[test]
fn nothing_waits_for_input_even_under_a_terminal() {
    let model = Model::new([
        bash("cat; read x </dev/tty; git init -q; touch a; git add a; git commit"),
        say("finished"),
    ]);
    let world = World::with(&model);
    Terminal::open(&world, &["go"], 100).wait_for("finished");
    has(&model.results()[0], "No such device");
    has(&model.results()[0], "empty commit message");
}

#[test]
fn a_flood_keeps_its_head_and_tail_and_spills_up_to_a_cap() {
    let model = Model::new([
        bash("echo START; yes 你好 | head -c 200M; echo END"),
        bash("stat -c '%s %a' $TMPDIR/output-*"),
        say("ok"),
    ]);
    World::with(&model).run(&["-p", "go"]).ok();
    let results = model.results();
    assert!(
        results[0].len() < 40_000 && results[0].starts_with("START") && results[0].contains("END")
    );
    assert_eq!(results[1], format!("{} 600", 64 << 20));
}

#[test]
fn a_command_starts_with_ordinary_signals_whatever_wrench_was_given() {
    use std::os::unix::process::CommandExt;
    let line =
        json!({ "command": "grep SigBlk /proc/self/status; yes | true; echo ${PIPESTATUS[0]}" });
    for mode in ["workspace", "full"] {
        let world = World::new();
        let mut command =
            world.command(&["tool", "call", "bash", &line.to_string(), "--permissions", mode]);
        let block = || unsafe {
            let mut set = std::mem::zeroed();
            libc::sigaddset(&mut set, libc::SIGCHLD);
            libc::sigprocmask(libc::SIG_BLOCK, &set, std::ptr::null_mut());
            Ok(())
        };
        let out = Run::of(unsafe { command.pre_exec(block) }.output().unwrap()).ok();
        assert_eq!(out.trim(), "SigBlk:\t0000000000000000\n141");
    }
}

#[test]
fn a_program_that_cannot_start_says_why_and_a_bare_script_runs() {
    let world = World::new();
    world.sh("echo 'echo ran $1' > script; cp script plain; chmod +x script");
    let head = "inject = { 'tools', 'exec' }, permissions = { exec = 'session' },";
    let body = "return ctx.exec.run({ args.program, 'once' }).stdout";
    world.plugin("start", tool_plugin("start", head, body));
    has(world.tool("start", json!({ "program": "./script" }), &[]).ok(), "ran once");
    world.tool("start", json!({ "program": "./plain" }), &[]).fails(1, "Permission denied");
    world.tool("start", json!({ "program": "./absent" }), &[]).fails(1, "No such file");
}

#[test]
fn termination_while_a_subcommand_is_looked_for_ends_children_too() {
    let world = World::new();
    world.plugin(
        "slow",
        "return { inject = { 'exec' }, permissions = { exec = 'session' }, apply = function(ctx)
            ctx.exec.run('sleep 600 & echo $! > pid; wait') end }",
    );
    let mut child = world.spawn(&["--profile", "sdk", "--permissions", "full", "word"]);
    eventually("the command starts", || world.read("pid").ends_with('\n'));
    signal(&child, libc::SIGTERM);
    assert_eq!(child.wait().unwrap().code(), Some(128 + libc::SIGTERM));
    assert!(!is_running(&world.read("pid")));
}
