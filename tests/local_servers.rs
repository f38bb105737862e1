//! Local servers are asked for their real window.

use crate::support::*;

const SHOW_WINDOW: &str = "return { inject = { 'commands' }, permissions = { observe = true }, apply = function(ctx)
    ctx.commands.register({ name = 'window', run = function(_, agent) return `<{agent.usage().context_window}>` end })
end }";

fn serving(preset: &str, server: &Model, more: &str) -> World {
    let world = World::new();
    world.config(&format!(
        "model = '{preset}/m'\n[[row]]\nid = 'providers'\n\
         config.{preset} = {{ extends = '{preset}', base_url = '{}' {more} }}",
        server.url
    ));
    world.plugin("window", SHOW_WINDOW);
    world
}

fn asked(server: &Model) -> Vec<String> {
    server.requests().iter().map(|it| it.head.split(" HTTP/").next().unwrap().to_owned()).collect()
}

fn props(window: u64) -> Reply {
    status(200, json!({ "default_generation_settings": { "n_ctx": window } }))
}

#[test]
fn each_kind_of_local_server_is_asked_for_its_window() {
    let ollama = json!({ "models": [
        { "name": "other:latest", "context_length": 4096 },
        { "name": "m:latest", "context_length": 65536 },
    ] });
    let vllm = json!({ "data": [{ "id": "m", "max_model_len": 65536 }] });
    let lmstudio = json!({ "models": [{
        "key": "m", "max_context_length": 262_144,
        "loaded_instances": [{ "id": "m", "config": { "context_length": 65536 } }],
    }] });
    for (preset, request, answer) in [
        ("ollama", "GET /api/ps", status(200, ollama)),
        ("llamacpp", "GET /props?model=m", props(65536)),
        ("vllm", "GET /v1/models", status(200, vllm)),
        ("lmstudio", "GET /api/v1/models", status(200, lmstudio)),
    ] {
        let server = Model::new([answer, call("glob", json!({ "pattern": "*" })), say("done")]);
        let world = serving(preset, &server, "");
        let mut shell = world.shell(&[]);
        assert_eq!(server.count(), 0);
        lacks(shell.say("go"), "window");
        has(shell.say("/window"), "<65536>");
        assert_eq!(
            asked(&server),
            [request, "POST /v1/chat/completions", "POST /v1/chat/completions"]
        );
    }
}

#[test]
fn ollama_loads_the_model_first_and_a_crowded_window_is_named_once() {
    let loaded =
        |window: u64| status(200, json!({ "models": [{ "name": "m", "context_length": window }] }));
    let server = Model::new([
        status(200, json!({ "models": [] })),
        status(200, "{}"),
        loaded(4096),
        say("a"),
    ]);
    let world = serving("ollama", &server, "");
    let mut shell = world.shell(&[]);
    let first = shell.say("go");
    has(&first, "ollama/m has a window of 4096 tokens");
    has(&first, "OLLAMA_CONTEXT_LENGTH");
    assert_eq!(asked(&server)[1], "POST /api/generate");

    server.add([loaded(4096), say("b"), loaded(64000), say("c")]);
    lacks(shell.say("again"), "window");
    lacks(shell.say("after a restart"), "window");
    has(shell.say("/window"), "<64000>");
}

#[test]
fn a_server_that_cannot_tell_its_window_is_used_all_the_same() {
    let server = Model::new([]);
    let world = serving("llamacpp", &server, "");
    let mut shell = world.shell(&[]);
    for answer in [
        status(404, ""),
        status(200, "<html>"),
        status(200, "[]"),
        props(0),
        Reply::Raw(Vec::new()),
    ] {
        server.add([answer, say("done")]);
        assert_eq!(shell.say("go").trim(), "done");
    }
    has(shell.say("/window"), "<128000>");
}

#[test]
fn a_window_in_the_config_is_not_asked_for() {
    let server = Model::new([say("done")]);
    let world = serving("ollama", &server, ", settings.context_window = 50000");
    let mut shell = world.shell(&[]);
    has(shell.say("go"), "done");
    has(shell.say("/window"), "<50000>");
    assert_eq!(server.count(), 1);
}

#[test]
fn the_server_of_wrench_base_url_is_asked_only_once_it_has_named_itself() {
    let Reply::Http(code, headers, body) = say("two") else { unreachable!() };
    let named = Reply::Http(code, headers + "server: llama.cpp\r\n", body);
    let server = Model::new([say("one"), named, props(40960), say("three")]);
    let world = World::with(&server);
    world.plugin("window", SHOW_WINDOW);
    let mut shell = world.shell(&[]);
    for answer in ["one", "two", "three"] {
        assert_eq!(shell.say("go").trim(), answer);
    }
    has(shell.say("/window"), "<40960>");
    has(&server.requests()[2].head, &format!("Bearer {KEY}"));
}

#[test]
fn the_server_of_wrench_base_url_is_asked_at_once_on_a_local_presets_port() {
    let server = Model::new([props(40960), say("done")]);
    let mut world = serving("llamacpp", &server, "");
    world.connect(&server);
    let mut shell = world.shell(&[]);
    has(shell.say("go"), "done");
    has(shell.say("/window"), "<40960>");
}
