//! `wrench plugin add`, `update` and `remove`, with local git repositories.

use crate::support::*;

const MANIFEST: &str = "[bundle]\nname = 'pack'\nversion = '1.0.0'\napi = 1\n[[row]]\nid = 'hello'\nplugin = 'hello.luau'\n";

/// Commits a version, and returns the repository's URL.
fn publish(world: &World, text: &str, permissions: &str) -> String {
    world.write("pack/bundle.toml", MANIFEST);
    let head = format!("inject = {{ 'tools' }}, permissions = {{ {permissions} }},");
    world.write(
        "pack/hello.luau",
        tool_plugin("hello", &head, &format!("return '{text}'"))
            .replace("ctx.tools.register", "print('applied') ctx.tools.register"),
    );
    world.sh(&format!("cd pack; git init -q; git add .; git commit -qm {text}; git tag {text}"));
    format!("file://{}/pack", world.work.display())
}

#[test]
fn a_git_bundle_is_pinned_live_at_once_and_removed_without_a_trace() {
    let world = World::new();
    world.config("# mine\n");
    let url = publish(&world, "one", "read = { '{workspace}' }");
    let commit = world.sh("git -C pack rev-parse HEAD");
    publish(&world, "two", "");
    let mut shell = world.shell(&[]);
    let before = world.sh("cd ~; find . | grep -v sessions | sort");
    world.run(&["plugin", "add", &format!("{url}#one")]).fails(1, "read {workspace}");
    let run = world.run(&["plugin", "add", &format!("{url}#one"), "--yes"]);
    lacks(&run.err, "applied");
    has(run.ok(), "read {workspace}");
    has(world.read(world.home.join("wrench.lock")), commit.trim());
    has(shell.say("/tool hello"), "one");
    world.run(&["plugin", "remove", "pack"]).ok();
    has(shell.say("/tool hello"), "no tool");
    assert_eq!(
        (
            world.sh("cd ~; find . | grep -v sessions | sort"),
            world.read(world.home.join("config.toml"))
        ),
        (before, "# mine\n".to_owned())
    );
}

#[test]
fn an_update_shows_what_changed_and_asks_only_about_new_rights() {
    let world = World::new();
    world.run(&["plugin", "add", &publish(&world, "one", "")]).ok();
    has(world.run(&["plugin", "update"]).ok(), "up to date");
    publish(&world, "two", "");
    has(world.run(&["plugin", "update", "pack"]).ok(), "+return 'two'");
    publish(&world, "three", "net = { '*' }");
    world.run(&["plugin", "update", "pack"]).fails(1, "net *");
    assert_eq!(world.tool("hello", json!({}), &[]).ok(), "two\n");
    world.run(&["plugin", "update", "pack", "--yes"]).ok();
    assert_eq!(world.tool("hello", json!({}), &[]).ok(), "three\n");
}

#[test]
fn a_bundle_that_was_tampered_with_does_not_load_until_it_is_updated() {
    let world = World::new();
    publish(&world, "one", "");
    world.run(&["plugin", "add", "./pack", "--profile", "repl"]).ok();
    world.tool("hello", json!({}), &["--profile", "headless"]).fails(1, "no tool");
    world.sh("for file in ~/.wrench/installed/pack/*/hello.luau; do echo >> $file; done");
    has(world.row("pack")["error"].as_str().unwrap(), "wrench plugin update pack");
    world.run(&["plugin", "update"]).ok();
    assert_eq!(world.row("hello")["state"], "active");
}

#[test]
fn github_shorthand_becomes_a_clone_of_that_repository() {
    let mut world = World::new();
    let url = publish(&world, "one", "");
    world
        .set("GIT_CONFIG_COUNT", "1")
        .set("GIT_CONFIG_KEY_0", &format!("url.{url}.insteadOf"))
        .set("GIT_CONFIG_VALUE_0", "https://github.com/owner/pack.git");
    world.set("GIT_ALLOW_PROTOCOL", "file").run(&["plugin", "add", "github:owner/pack#one"]).ok();
    assert_eq!(world.row("hello")["layer"], "pack");
}

#[test]
fn a_faulty_bundle_fails_loudly_and_leaves_nothing() {
    let faults = [
        (None, "no bundle.toml"),
        (Some("[bundle".to_owned()), "bundle.toml:1"),
        (Some(MANIFEST.replace("api = 1", "api = 99")), "needs api 99, and this Wrench has api 2"),
        (Some(MANIFEST.replace("'pack'", "'../x'")), "cannot be a name"),
        (Some(MANIFEST.replace("hello.luau", "absent.luau")), "does not exist"),
        (Some(MANIFEST.replace("hello.luau", "../hello.luau")), "outside its bundle"),
        (Some(MANIFEST.split("[[").next().unwrap().to_owned()), "would mount nothing"),
    ];
    for (manifest, part) in faults {
        let world = World::new();
        world.write("pack/hello.luau", constant("hello", "hi"));
        manifest.map(|text| world.write("pack/bundle.toml", text));
        world.run(&["plugin", "add", "pack", "--yes"]).fails(1, part);
        assert!(!world.home.exists());
    }
}

#[test]
fn a_bundle_that_wrench_has_gained_gives_way_to_an_installed_one_of_its_name() {
    let world = World::new();
    world.write("mine/bundle.toml", MANIFEST.replace("'pack'", "'lsp'"));
    world.write("mine/hello.luau", constant("hello", "my own"));
    world.run(&["plugin", "add", "./mine", "--yes"]).ok();
    has(world.tool("hello", json!({}), &[]).ok(), "my own");
}
