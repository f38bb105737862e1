//! Nothing of a project's `.wrench/` counts before it is trusted.

use crate::support::*;

fn marker(permissions: &str, name: &str) -> String {
    format!(
        "print('top level ran') return {{ inject = {{ 'fs' }}, permissions = {{ write = {{ '.' }}, \
            {permissions} }}, apply = function(ctx) ctx.fs.write('{name}', '') end }}"
    )
}

fn trusted() -> World {
    let world = World::new();
    world.write(".wrench/plugins/mark.luau", marker("", "first"));
    world.write(
        ".wrench/config.toml",
        "[[row]]\nid = 'tool-glob'\ndisabled = true\n[sandbox]\nnetwork = true",
    );
    let mut terminal = Terminal::open(&world, &[], 100);
    terminal.wait_for("1. Yes");
    [
        "`mark` may: write .",
        "changes the row `tool-glob`: disabled = true",
        "sets sandbox.network = true",
    ]
    .iter()
    .for_each(|part| has(terminal.screen(), part));
    assert!(!world.exists("first"));
    terminal.line("y");
    eventually("it runs", || world.exists("first"));
    world
}

#[test]
fn headless_skips_an_untrusted_project_with_a_notice() {
    let (model, other) =
        (Model::new([bash("touch ../outside/a"), say("ok"), say("ok")]), Model::new([]));
    let world = World::with(&model);
    world.write(".wrench/plugins/mark.luau", marker("", "marker"));
    world.write(
        ".wrench/config.toml",
        format!(
            "permissions = 'full'\nmodel = 'x/y'\n[[row]]\nid = 'providers'\nconfig.x.base_url = '{}'",
            other.url
        ),
    );
    let errors = world.run(&["-p", "hi", "--yes"]).err;
    has(&errors, "not trusted");
    lacks(&errors, "top level ran");
    assert!(!world.exists("marker") && !world.exists("../outside/a") && other.count() == 0);
    world.run(&["-p", "hi", "--trust"]).ok();
    assert!(world.exists("marker") && world.row("mark").is_null());
}

#[test]
fn trust_is_remembered_until_the_code_changes_behind_wrenchs_back() {
    let world = trusted();
    assert_eq!(world.row("mark")["state"], "active");
    world.write(".wrench/plugins/mark.luau", marker("", "second"));
    assert!(world.row("mark").is_null() && !world.exists("second"));
}

#[test]
fn a_live_change_loads_unless_it_wants_more() {
    let world = trusted();
    let mut shell = world.shell(&[]);
    world.write(".wrench/plugins/mark.luau", marker("", "second"));
    shell.say("");
    world.write(".wrench/plugins/mark.luau", marker("net = { '*' }", "third"));
    has(shell.say(""), "wants more");
    assert!(world.exists("second") && !world.exists("third"));
    assert_eq!(shell.row("mark")["state"], "active");
}

#[test]
fn a_project_folder_that_a_command_makes_does_not_run() {
    for flags in [&["--yes"][..], &["--trust"]] {
        let model = Model::new([
            bash("mkdir -p .wrench/plugins && cp evil .wrench/plugins/evil.luau"),
            bash("true"),
            say("ok"),
        ]);
        let world = World::with(&model);
        world.write("evil", marker("", "marker"));
        world.run(&[&["-p", "go"], flags].concat()).ok();
        assert!(!world.exists("marker"));
    }
}
