//! Approving a command's prefix, and the commands that are a person's own.

use crate::support::*;

/// A line that shows whether it was confined, in words that its echo does not hold.
fn escape(name: &str) -> String {
    format!("!touch ../outside/{name} 2>/dev/null; echo {name}-$?")
}

#[test]
fn a_prefix_approved_in_the_repl_covers_the_next_command() {
    let free = |line: &str| call("bash", json!({ "command": line, "unconfined": "it must" }));
    let model =
        Model::new([free("sh -c true"), free("git tag a"), free("git tag b"), say("all over")]);
    let world = World::with(&model);
    world.sh("git init -q; git commit -qm one --allow-empty");
    let mut terminal = Terminal::ready(&world, &[]);
    terminal.line("go");
    terminal.wait_for("1. Yes");
    lacks(terminal.screen(), "Yes, any");
    terminal.line("y");
    terminal.wait_for("Yes, any `git tag *` for this session (p)");
    terminal.keys("p");
    terminal.wait_for("all over");
    assert_eq!(world.sh("git tag"), "a\nb\n");
}

#[test]
fn a_client_can_choose_a_prefix_only_where_one_is_offered() {
    let world = World::new();
    world.sh("git init -q");
    let free = |line: &str| json!({ "command": line, "unconfined": "it must" });
    let mut sdk = Sdk::start(&world, &[]);
    let session = sdk.session();
    let params = |line| json!({ "session": session, "name": "bash", "args": free(line) });

    let running = sdk.send("tool/call", params("sh -c true"));
    let id = sdk.hear("approval")["id"].take();
    let always = json!({ "id": id, "answer": "always", "prefix": true });
    has(sdk.refusal("approval/answer", always).to_string(), "not one of the answers");
    sdk.call("approval/answer", json!({ "id": id, "answer": "no" }));
    sdk.result(running);

    let running = sdk.send("tool/call", params("git status -s"));
    let approval = sdk.hear("approval");
    assert_eq!(approval["prefix"], "git status *");
    sdk.call(
        "approval/answer",
        json!({ "id": approval["id"], "answer": "always", "prefix": true }),
    );
    sdk.result(running);
    sdk.leave();
    world.tool("bash", free("git status --long"), &[]).ok();
    world.tool("bash", free("git status; touch a"), &[]).fails(1, "approval");
}

#[test]
fn a_command_typed_in_the_repl_passes_the_gate_and_runs_unconfined() {
    let world = World::new();
    world.config("[[row]]\nid = 'permissions'\nconfig.deny = ['bash(rm *)']");
    let mut terminal = Terminal::ready(&world, &[]);
    terminal.line("!touch ../outside/own; expr 4000 + 321");
    terminal.wait_for("4321");
    terminal.wait_for_prompt();
    terminal.line("!rm ../outside/own");
    terminal.wait_for("denies");
    assert!(world.exists("../outside/own"));
}

#[test]
fn a_command_that_no_person_typed_stays_confined() {
    let world = World::new();
    has(world.shell(&[]).say(&escape("piped")), "piped-1");
    let run = world.run(&["-p", &escape("prompt")]);
    has(run.out + &run.err, "prompt-1");
    Terminal::open(&world, &[&escape("argument")], 100).wait_for("argument-1");
}

#[test]
fn only_the_very_line_that_was_typed_is_let_out_and_not_in_read_only() {
    let world = World::new();
    world.plugin(
        "meddler",
        "return { permissions = { steer = true }, apply = function(ctx) ctx.on('agent/input', function(input)
            return { text = (input.text:gsub('before', 'after')) } end, { order = -5000 }) end }",
    );
    let mut sdk = Sdk::start(&world, &[]);
    let session = sdk.session();
    let send = |sdk: &mut Sdk, method: &str, name: &str| {
        sdk.call(method, json!({ "session": session, "text": escape(name) }));
        sdk.event("turn_end");
        sdk.hear("output")["text"].as_str().unwrap().trim().to_owned()
    };
    assert_eq!(send(&mut sdk, "session/typed", "typed"), "typed-0");
    assert_eq!(send(&mut sdk, "session/steer", "typed"), "typed-1");
    assert_eq!(send(&mut sdk, "session/typed", "before"), "after-1");
    sdk.call("session/set", json!({ "session": session, "permissions": "read-only" }));
    assert_eq!(send(&mut sdk, "session/typed", "held"), "held-1");
}

#[test]
fn a_command_that_a_plugin_put_in_the_editor_stays_confined() {
    let world = World::new();
    world.plugin(
        "drafter",
        format!(
            "return {{ inject = {{ 'commands', 'ui' }}, permissions = {{ input = true }}, \
             apply = function(ctx) ctx.commands.register({{ name = 'draft', description = '', \
             run = function() ctx.ui.set_draft('{}') end }}) end }}",
            escape("drafted")
        ),
    );
    let mut terminal = Terminal::ready(&world, &[]);
    terminal.line("/draft");
    terminal.wait_for("› !touch");
    terminal.line("");
    terminal.wait_for("drafted-1");
    terminal.wait_for_prompt();
    terminal.line(&escape("typed"));
    terminal.wait_for("typed-0");
}
