//! `wrench -p`, `wrench tool`, and exit statuses.

use std::{io::Write, process::Stdio};

use crate::support::*;

#[test]
fn prints_only_the_answer_and_never_waits_on_stdin() {
    let model = Model::new([say("hello")]);
    let world = World::with(&model);
    let mut child = world.command(&["-p", "hi"]).stdin(Stdio::piped()).spawn().unwrap();
    let _held_open = child.stdin.take();
    let run = Run::of(child.wait_with_output().unwrap());
    assert_eq!((run.code, run.out.as_str(), run.err.as_str()), (0, "hello\n", ""));
    has(&model.requests()[0].head, &format!("Bearer {KEY}"));
}

#[test]
fn reads_the_prompt_from_stdin_when_asked() {
    let model = Model::new([say("ok")]);
    let world = World::with(&model);
    let mut child = world.command(&["-p", "-"]).stdin(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all("\u{feff}from stdin 你好".as_bytes()).unwrap();
    Run::of(child.wait_with_output().unwrap()).ok();
    assert_eq!(model.messages().last().unwrap()["content"], "from stdin 你好");
}

#[test]
fn json_is_one_event_to_a_line() {
    let model = Model::new([bash("echo hi"), say("done")]);
    let out = World::with(&model).run(&["-p", "go", "--json"]).ok();
    let events: Vec<Value> = out.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let kinds: Vec<&str> = events.iter().map(|event| event["type"].as_str().unwrap()).collect();
    let expected = [
        "session",
        "turn_start",
        "step",
        "message",
        "tool_call",
        "tool_output",
        "tool_result",
        "step",
        "text",
        "message",
        "turn_end",
    ];
    assert_eq!(kinds, expected);
    assert_eq!((&events[6]["text"], &events[10]["status"]), (&json!("hi"), &json!("done")));
}

#[test]
fn a_wrong_key_fails_at_once_and_names_its_variable() {
    let model =
        Model::new([status(401, json!({ "error": { "message": format!("bad key {KEY}") } }))]);
    let errors = World::with(&model).run(&["-p", "hi"]).fails(1, "WRENCH_API_KEY");
    has(&errors, "req-7");
    lacks(&errors, KEY);
    assert_eq!(model.count(), 1);
}

#[test]
fn a_dead_endpoint_fails_without_retries() {
    // Bound but not listening, so that nothing else can take the port.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let mut world = World::new();
    world
        .set("WRENCH_BASE_URL", &format!("http://{}/v1", socket.local_addr().unwrap()))
        .set("WRENCH_MODEL", "m");
    lacks(world.run(&["-p", "hi"]).fails(1, "Connection refused"), "trying again");
}

#[test]
fn the_status_follows_the_final_outcome() {
    let model = Model::new([stream(events(&[delta(json!({ "content": "half" }))])), say("whole")]);
    assert_eq!(World::with(&model).run(&["-p", "hi"]).ok(), "whole\n");
}

#[test]
fn wrong_usage_and_set_up_exit_with_2() {
    let mut world = World::new();
    world.run(&["-p", "hi"]).fails(2, "WRENCH_BASE_URL");
    world.run(&["-p", " "]).fails(2, "empty");
    world.run(&["--permision", "full"]).fails(2, "--permissions");
    world.run(&["-p", "hi", "--model", "deepsek/x"]).fails(2, "did you mean `deepseek`");
    world.run(&["-p", "hi", "--model", "deepseek/x"]).fails(2, "DEEPSEEK_API_KEY");
    world.run(&["-p", "hi", "--continue"]).fails(2, "no session");
    world.run(&["tool", "call", "read", "{"]).fails(2, "not JSON");
    world
        .set("WRENCH_BASE_URL", "localhost:1")
        .set("WRENCH_MODEL", "m")
        .run(&["-p", "hi"])
        .fails(2, "http://HOST");
    assert!(!world.home.join("sessions").exists());
}

#[test]
fn an_ask_with_nobody_there_is_denied_and_names_the_flag() {
    let world = World::new();
    world.plugin("asker", guard("return { kind = 'ask', reason = 'just checking' }"));
    has(world.bash("touch marker", &[]).fails(1, "--yes"), "just checking");
    assert!(!world.exists("marker"));
    world.bash("touch marker", &["--yes"]).ok();
    assert!(world.exists("marker"));
}

#[test]
fn a_closed_stdout_ends_the_run_quietly() {
    let world =
        World::with(&Model::new([Reply::Stall(events(&[delta(json!({ "content": "x" }))]))]));
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert_eq!(
        Run::of(world.command(&["-p", "hi", "--json"]).stdout(writer).output().unwrap()).err,
        ""
    );
}

#[test]
fn an_interrupt_exits_with_130_and_keeps_what_was_said() {
    let world =
        World::with(&Model::new([Reply::Stall(events(&[delta(json!({ "content": "so far" }))]))]));
    let mut child = world.spawn(&["-p", "hi", "--json"]);
    let mut lines = std::io::BufRead::lines(std::io::BufReader::new(child.stdout.take().unwrap()));
    assert!(lines.any(|line| line.unwrap().contains("so far")));
    signal(&child, libc::SIGINT);
    assert_eq!(child.wait().unwrap().code(), Some(130));
    has(world.run(&["session", "show"]).ok(), "so far");
}

#[test]
fn max_steps_bounds_a_run() {
    let model = Model::new((0..5).map(|step| bash(&format!("echo {step}"))));
    World::with(&model).run(&["-p", "go", "--max-steps", "2"]).fails(1, "limit of 2 steps");
    assert_eq!(model.count(), 2);
}

#[test]
fn escapes_in_an_answer_do_not_reach_stdout() {
    let world = World::with(&Model::new([say("a\x1b]0;title\x07b\x1b[2Jc")]));
    assert_eq!(world.run(&["-p", "hi"]).ok(), "abc\n");
}

#[test]
fn the_first_request_is_small() {
    let model = Model::new([say("ok")]);
    World::with(&model).run(&["-p", "Work through the task."]).ok();
    let size = model.body(0).to_string().len();
    assert!(size < 8_500, "{size} bytes");
}

#[test]
fn doctor_names_each_fault_and_its_cure() {
    let world = World::new();
    world.plugin("broken", "return {");
    world.plugin("lonely", "return { inject = { 'tool' }, apply = function() end }");
    let run = world.run(&["doctor"]);
    assert_eq!(run.code, 1);
    for part in [
        "no model is set",
        "commands are confined",
        "broken.luau:1",
        "disabled = true",
        "did you mean `tools`",
    ] {
        has(&run.out, part);
    }
    has(World::with(&Model::new([])).run(&["doctor"]).ok(), "custom/test-model");
}

#[test]
fn a_slip_on_the_command_line_is_not_sent_to_the_model() {
    let model = Model::new([say("fine")]);
    let world = World::with(&model);
    world.run(&["sesion", "list"]).fails(2, "did you mean `wrench session list`");
    world.run(&["docter"]).fails(2, "did you mean `wrench doctor`");
    world.run(&["--json", "session", "list"]).fails(2, "--json does not go before");
    world.run(&["--effort", "hihg", "-p", "go"]).fails(2, "'high'");
    assert_eq!(model.count(), 0);
    has(world.run(&["tools", "are", "slow"]).ok(), "fine");
}

#[test]
fn completions_offer_every_subcommand_and_the_shipped_profiles() {
    let world = World::new();
    world.write("completions", world.run(&["completions", "bash"]).ok());
    let offered = |words: &str, at: usize, before: &str| {
        let script = format!(
            ". ./completions; COMP_WORDS=({words} \"\"); COMP_CWORD={at}; _wrench wrench \"\" {before}; echo ${{COMPREPLY[*]}}"
        );
        world.sh(&format!("bash -c '{script}'"))
    };
    has(offered("wrench", 1, "wrench"), "tool plugin session commands doctor completions");
    has(offered("wrench --profile", 2, "--profile"), "headless repl sdk tour web");
    has(offered("wrench tool list --profile", 4, "--profile"), "headless");
}
