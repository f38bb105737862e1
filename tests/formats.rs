//! What users stored opens in every later release. The files in `fixtures/v1` are never rewritten.

use sha2::Digest;

use crate::support::*;

const V1: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/v1");

fn restore(world: &World, fixture: &str, path: impl AsRef<std::path::Path>) -> String {
    let text = std::fs::read_to_string(format!("{V1}/{fixture}")).unwrap();
    world.write(world.home.join(path), text.replace("{workspace}", world.work.to_str().unwrap()));
    text
}

#[test]
fn a_version_1_session_log_opens_whole_and_resumes() {
    const ID: &str = "20261226-090000-00000000-000001";
    let model = Model::new([say("Fine.")]);
    let world = World::with(&model);
    let stored = restore(&world, "session.jsonl", format!("sessions/{ID}.jsonl"));
    let records =
        |text: &str| text.lines().map(|line| line.parse().unwrap()).collect::<Vec<Value>>();
    assert_eq!(records(&world.run(&["session", "show", ID, "--json"]).ok()), records(&stored));

    world.run(&["-p", "Go on", "--resume", ID]).ok();
    let messages = model.messages();
    let said: Vec<_> = messages[1..]
        .iter()
        .map(|it| it["content"].as_str().or(it["content"][0]["text"].as_str()))
        .collect();
    let expected = [
        "A summary.",
        "Project rules.",
        "Read 漢.txt",
        "",
        "1|hello",
        "denied: the user refused",
        "It says hello.",
        "Go on",
    ];
    assert_eq!(said, expected.map(Some));
    assert_eq!(model.body(0)["reasoning_effort"], "high");
}

#[test]
fn a_version_1_session_log_keeps_its_amendments_and_what_was_shed() {
    const ID: &str = "20261231-090000-00000000-000001";
    let model = Model::new([say("Fine.")]);
    let world = World::with(&model);
    restore(&world, "amended-session.jsonl", format!("sessions/{ID}.jsonl"));
    world.run(&["-p", "More", "--resume", ID]).ok();
    let messages = model.messages();
    assert_eq!(messages[0]["content"], "The first prompt.");
    assert_eq!(model.tools(0), ["first", "call_tool"]);
    has(messages[4].to_string(), "These tools are gone; do not call them: first.");
    assert_eq!(messages[5]["tool_calls"][0]["function"]["name"], "call_tool");
    assert!(model.body(0)["stream_options"].is_null());
}

#[test]
fn version_1_records_of_background_subagents_are_read() {
    const ID: &str = "20261231-090000-00000000-000002";
    let wait = |id| call("subagent_job", json!({ "action": "wait", "id": id }));
    let model = Model::new([wait(2), wait(3), say("Fine.")]);
    let world = World::with(&model);
    restore(&world, "subagents-session.jsonl", format!("sessions/{ID}.jsonl"));
    world.run(&["-p", "More", "--resume", ID]).ok();
    let history = json!(model.messages()).to_string();
    assert!(!history.contains("Subagent 1 has ended"), "{history}");
    has(&history, "Subagent 3 has ended (interrupted)");
    has(&model.results()[0], "the second answer");
    has(&model.results()[1], "agent-0a1b2c");
}

#[test]
fn a_version_1_config_takes_effect() {
    let world = World::new();
    restore(&world, "config.toml", "config.toml");
    assert_eq!(world.row("tool-fetch")["state"], "disabled");
    has(world.run(&["--dump-config"]).ok(), "mcp-server-filesystem");
    let state = Sdk::start(&world, &[]).call("session/new", json!({}));
    assert_eq!(
        (&state["model"], &state["permissions"]),
        (&json!("office/coder"), &json!("read-only"))
    );
}

#[test]
fn version_1_grants_still_trust_their_workspace() {
    let world = World::new();
    restore(&world, "project.luau", world.work.join(".wrench/plugins/project.luau"));
    world.tool("trusted", json!({}), &[]).fails(1, "is not trusted");
    restore(&world, "grants.json", "grants.json");
    assert_eq!(world.tool("trusted", json!({}), &[]).ok(), "hello\n");
}

#[test]
fn a_version_1_lock_file_mounts_its_bundles() {
    let world = World::new();
    restore(&world, "wrench.lock", "wrench.lock");
    world.sh(&format!("cp -r '{V1}/installed' \"$HOME/.wrench\""));
    assert_eq!(world.tool("installed", json!({}), &[]).ok(), "hello\n");
    lacks(world.run(&["--dump-config"]).ok(), "ledger");
    has(world.run(&["--dump-config", "--profile", "web"]).ok(), "ledger");
}

#[test]
fn version_1_stores_keep_rules_and_the_skin() {
    let world = World::new();
    ["store/permissions.json", "store/skins.json"]
        .iter()
        .for_each(|name| drop(restore(&world, name, name)));
    world.bash("sudo true", &[]).fails(1, "bash(sudo *)");
    let mut sdk = Sdk::start(&world, &[]);
    sdk.session();
    has(sdk.call("ui/look", json!({})).to_string(), "#faf6ec");
}

#[test]
fn version_1_snapshots_restore_files() {
    let world = World::new();
    let tag = hex::encode(&sha2::Sha256::digest(world.work.to_str().unwrap())[..8]);
    for name in ["journal", "pack"] {
        restore(&world, &format!("snapshots/{name}"), format!("data/back/snapshots/{tag}/{name}"));
    }
    let rights = "inject = { 'tools', 'fs' }, permissions = { write = { '{workspace}' } },";
    world.plugin(
        "back",
        tool_plugin("back", rights, "ctx.fs.restore(args.id, { 'a.txt', 'b.txt' }) return 'ok'"),
    );
    for (id, files) in
        [("452073606f20e295", ["second\n", "new\n"]), ("843387236427b33f", ["first 漢\n", ""])]
    {
        world.tool("back", json!({ "id": id }), &[]).ok();
        assert_eq!(["a.txt", "b.txt"].map(|name| world.read(name)), files);
    }
}

#[test]
fn version_2_snapshots_restore_files() {
    const ID: &str = "18f64358c084eb2879884dd9";
    let world = World::new();
    let store = world.home.join("data/back/snapshots");
    std::fs::create_dir_all(&store).unwrap();
    world.sh(&format!("cp -r '{V1}/../v2/snapshots/objects' '{}'", store.display()));
    restore(&world, "../v2/snapshots/manifest", store.join("manifests").join(ID));
    let rights = "inject = { 'tools', 'fs' }, permissions = { write = { '{workspace}' } },";
    let body = "ctx.fs.restore(args.id, { 'dir/a.txt', 'link', 'new' }) return 'ok'";
    world.plugin("back", tool_plugin("back", rights, body));
    world.write("new", "later");
    world.tool("back", json!({ "id": ID }), &[]).ok();
    assert_eq!(
        ["dir/a.txt", "link", "new"].map(|it| world.read(it)),
        ["first 漢\n", "first 漢\n", ""]
    );
}

#[test]
fn a_version_1_catalogue_is_read() {
    let world = World::new();
    restore(&world, "models.tsv", "models.tsv");
    let listed = world.run(&["models", "stored-model", "--json"]).json();
    assert_eq!(listed[0]["id"], "deepseek/stored-model");
    assert_eq!(listed[0]["context_window"], 300_000);
    assert_eq!(listed[0]["price"]["long"]["above"], 200_000);
    assert_eq!(listed[0]["efforts"], json!(["off", "high"]));
}
