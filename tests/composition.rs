//! Bundles, rows, patches, layers and profiles.

use crate::support::*;

const SHOW: &str = "return { inject = { 'tools' }, config = { properties = {
    a = { default = 'A' }, b = { type = 'integer', env = 'SHOW_B' }, folder = { type = 'string', \
    format = 'path' } } },
    apply = function(ctx, config) ctx.tools.register({ name = 'show', description = '', run = function() \
    return config end }) end }";

#[test]
fn later_layers_change_only_the_keys_they_give_and_config_whole() {
    let mut world = World::new();
    world.write("pack/bundle.toml", "\u{feff}[bundle]\r\nname = 'pack'\r\nversion = '1'\r\napi = \
        1\r\n\r\n[[row]]\r\nid = 'show'\r\nplugin = 'show.luau'\r\ncpu_ms = 900\r\nconfig = { a = 'bundle' }\r\n");
    world.write("pack/show.luau", SHOW);
    world.write("etc/more.toml", "[[row]]\nid = 'show'\nconfig = { folder = 'notes' }");
    world.config("[[row]]\nid = 'tool-glob'\ndisabled = true");
    let flags = ["--plugin", "pack", "--patch", "etc/more.toml"];
    assert_eq!(world.tool("show", json!({}), &flags[..2]).json(), json!({ "a": "bundle" }));
    let folder = world.work.join("etc/notes");
    assert_eq!(
        world.set("SHOW_B", "7").tool("show", json!({}), &flags).json(),
        json!({ "a": "A", "b": 7, "folder": folder })
    );

    let dump = world.run(&[&flags[..], &["--dump-config"]].concat()).ok();
    [
        "disabled = true  # home",
        "cpu_ms = 900  # pack",
        "\"notes\" }  # command line",
        "read.luau\"  # base",
    ]
    .iter()
    .for_each(|part| has(&dump, part));
    dump.parse::<toml::Table>().unwrap();
    assert_eq!(world.row("tool-glob")["state"], "disabled");
}

#[test]
fn unknown_keys_are_errors_that_suggest_the_nearest() {
    let world = World::new();
    world.config("\n[[row]]\nid = 'tool-read'\ndisable = true");
    has(world.run(&["plugin", "list"]).fails(2, "did you mean `disabled`"), "config.toml:4");
    world.run(&["plugin", "list", "--safe"]).ok();
    for (text, cure) in [("[row]\nid = 'x'", "[[row]]"), ("m\0o\0d\0e\0l\0", "not UTF-8")] {
        world.config(text);
        world.run(&["plugin", "list"]).fails(2, cure);
    }
    world.config("[[row]]\nid = 'tool-raed'\ndisabled = true");
    has(world.run(&["tool", "list"]).err, "did you mean `tool-read`");
    world.plugin("show", SHOW);
    world.config("[[row]]\nid = 'show'\nconfig = { foldr = 'x' }");
    has(world.row("show")["error"].as_str().unwrap(), "did you mean `folder`");
    world.run(&["--profile", "rpl", "--dump-config"]).fails(2, "did you mean `repl`");
    world.run(&["--plugin", "absent.luau", "tool", "list"]).fails(2, "does not exist");
}

#[test]
fn a_profile_of_the_users_own_has_its_own_subcommands() {
    let world = World::new();
    world.write(
        world.home.join("profiles/mine.toml"),
        "[profile]\nbundles = ['base']\n[[row]]\nid = 'greet'\nplugin = 'greet.luau'",
    );
    world.write(
        world.home.join("profiles/greet.luau"),
        "return { inject = { 'app', 'ui' }, apply = function(ctx)
        ctx.app.subcommand({ name = 'greet', description = 'Says hello.', run = function(args, agent)
            ctx.ui.print(`{table.concat(args, '+')} {agent.permissions}`); return 3 end }) end }",
    );
    let run =
        world.run(&["--profile", "mine", "greet", "you", "--loud", "--permissions", "full", "-n"]);
    assert_eq!((run.code, run.out.as_str()), (3, "you+--loud+-n full\n"), "{}", run.err);
    has(world.run(&["--profile", "mine", "commands"]).ok(), "Says hello.");
    lacks(world.run(&["tool", "list", "--profile", "mine"]).ok(), "plugin_attach");
}

#[test]
fn a_plugin_with_the_wrong_ending_is_pointed_out() {
    let world = World::new();
    for name in ["a.LUAU", "b.luau.txt", "c.luau~", "notes.txt"] {
        world.write(world.home.join("plugins").join(name), constant("x", "x"));
    }
    let warnings = world.run(&["plugin", "list"]).err;
    ["a.LUAU", "b.luau.txt"].iter().for_each(|name| has(&warnings, name));
    ["c.luau~", "notes.txt"].iter().for_each(|name| lacks(&warnings, name));
}

#[test]
fn a_provider_cannot_set_what_the_session_sends() {
    let world = World::new();
    world.config(
        "model = 'office/m'\n[[row]]\nid = 'providers'\n\
        config.office = { base_url = 'http://127.0.0.1:9/v1', settings.body.tools = [1] }",
    );
    has(world.row("providers")["error"].as_str().unwrap(), "`tools` comes from the session");
    world.run(&["--safe", "-p", "hi"]).fails(2, "--safe leaves out");
}
