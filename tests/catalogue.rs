//! The catalogue of models, and `wrench models`.

use crate::support::*;

fn listed(world: &World, id: &str) -> Value {
    let models = world.run(&["models", id, "--json"]).json();
    models.as_array().unwrap().iter().find(|model| model["id"] == id).cloned().unwrap_or_default()
}

fn serving_catalogue(server: &Model) -> World {
    let mut world = World::new();
    world.set("WRENCH_CATALOGUE_URL", &format!("{}/api.json", server.url));
    world
}

fn download(models: Value) -> Reply {
    status(200, json!({ "deepseek": { "models": models }, "unused": { "models": models } }))
}

fn using(input: u64, output: u64) -> Reply {
    let usage = json!({ "prompt_tokens": input, "completion_tokens": output });
    let end = json!({ "choices": [{ "delta": { "content": "ok" }, "finish_reason": "stop" }], "usage": usage });
    stream(events(&[end]) + "data: [DONE]\n\n")
}

fn cost_of_turn(world: &World, model: &str) -> Option<f64> {
    let output = world.run(&["-p", "hi", "--json", "--model", model]).ok();
    let mut events = output.lines().map(|line| line.parse::<Value>().unwrap());
    events.find(|event| event["type"] == "message").unwrap()["usage"]["cost"].as_f64()
}

#[test]
fn the_shipped_catalogue_knows_current_models_without_a_download() {
    let server = Model::new([]);
    let world = serving_catalogue(&server);
    let claude = listed(&world, "anthropic/claude-sonnet-5-6");
    assert_eq!(claude["context_window"], 1_000_000);
    assert_eq!(claude["output_limit"], 128_000);
    assert_eq!(claude["efforts"], json!(["low", "medium", "high", "xhigh", "max"]));
    assert_eq!(listed(&world, "openai/gpt-6.2-sol")["context_window"], 922_000);
    assert_eq!(listed(&world, "openai/gpt-4.1")["efforts"], json!([]));
    assert_eq!(listed(&world, "deepseek/deepseek-v4-pro")["images"], false);

    let table = world.run(&["models", "DEEPSEEK/deepseek-flash"]).ok();
    let row = table.lines().nth(1).unwrap().split_whitespace().collect::<Vec<_>>().join(" ");
    assert_eq!(row, "deepseek/deepseek-flash 1.0M 384k 0.3 0.006 1.2 yes off low high max");
    world.run(&["models", "nothing-like-it"]).fails(1, "--refresh");
    assert_eq!(world.run(&["models", "nothing-like-it", "--json"]).json(), json!([]));
    assert_eq!(server.count(), 0);
}

#[test]
fn cost_needs_no_setup_and_follows_the_users_price_and_a_long_requests() {
    let model =
        Model::new([using(500_000, 0), using(100_000, 0), using(500_000, 0), using(500_000, 0)]);
    let mut world = World::new();
    world.set("DEEPSEEK_API_KEY", KEY).config(&format!(
        "[[row]]\nid = 'providers'\nconfig.deepseek.base_url = '{}'\n\
         config.deepseek.models.deepseek-v4-pro.price = \
         {{ input = 10, output = 1, long = {{ above = 100000, input = 20, output = 2 }} }}",
        model.url
    ));
    assert_eq!(cost_of_turn(&world, "deepseek/deepseek-flash"), Some(0.15));
    assert_eq!(cost_of_turn(&world, "deepseek/deepseek-v4-pro"), Some(1.0));
    assert_eq!(cost_of_turn(&world, "deepseek/deepseek-v4-pro"), Some(10.0));

    world.connect(&model);
    assert_eq!(cost_of_turn(&world, "deepseek-flash"), None);
}

#[test]
fn a_refresh_adds_and_changes_models_and_keeps_the_rest() {
    let server = Model::new([
        download(json!({
            "deepseek-flash": { "limit": { "context": 2_000_000 } },
            "新": {
                "limit": { "context": 400_000, "input": 272_000, "output": 128_000 },
                "modalities": { "input": ["text"] },
                "reasoning": true,
                "reasoning_options": [{ "type": "effort", "values": ["high", null, "none", "default"] }],
                "cost": {
                    "input": 1, "output": 4, "cache_read": 0.5,
                    "tiers": [{ "input": 2, "output": 6, "tier": { "type": "context", "size": 200_000 } }],
                },
            },
            "no-tools": { "limit": { "context": 8000 }, "tool_call": false },
            "no-window": { "limit": { "context": 0 } },
            "two\nlines": { "limit": { "context": 8000 } },
            "odd": 7,
        })),
        download(
            json!({ "later": { "limit": { "context": 9000 }, "reasoning": false, "cost": "free" } }),
        ),
    ]);
    let world = serving_catalogue(&server);
    has(world.run(&["models", "--refresh"]).ok(), "Stored 2 models");
    assert_eq!(
        world.run(&["models", "deepseek/later", "--refresh", "--json"]).json()[0]["efforts"],
        json!([])
    );

    let expected = json!({
        "id": "deepseek/新", "ready": false, "context_window": 272_000, "output_limit": 128_000,
        "images": false, "efforts": ["off", "high"],
        "price": { "input": 1, "output": 4, "cached": 0.5, "long": { "above": 200_000, "input": 2, "output": 6 } },
    });
    assert_eq!(listed(&world, "deepseek/新"), expected);
    let flash = listed(&world, "deepseek/deepseek-flash");
    assert_eq!(flash["context_window"], 2_000_000);
    assert_eq!(flash["output_limit"], 384_000);
    assert_eq!(server.count(), 2);
}

#[test]
fn a_refresh_names_vertex_models_as_its_server_does() {
    let facts = json!({ "limit": { "context": 9000 } });
    let models =
        json!({ "gemini-fresh": facts, "meta/fresh": facts, "claude-fresh@default": facts });
    let server = Model::new([status(200, json!({ "google-vertex": { "models": models } }))]);
    let found = serving_catalogue(&server).run(&["models", "fresh", "--refresh", "--json"]).json();
    let ids: Vec<_> = found.as_array().unwrap().iter().map(|model| &model["id"]).collect();
    assert_eq!(ids, ["vertex/google/gemini-fresh", "vertex/meta/fresh"]);
}

#[test]
fn a_bad_download_changes_nothing() {
    let server = Model::new([download(json!({ "kept": { "limit": { "context": 9000 } } }))]);
    let world = serving_catalogue(&server);
    world.run(&["models", "--refresh"]).ok();
    let stored = world.read(world.home.join("models.tsv"));
    has(&stored, "deepseek/kept");
    for (reply, cause) in [
        (status(503, "<html>"), "status 503"),
        (status(200, "{\"deepseek\": {"), "not JSON"),
        (status(200, "[1, 2]"), "holds no models"),
        (status(200, "null"), "holds no models"),
        (Reply::Raw(Vec::new()), "cannot refresh"),
    ] {
        server.add([reply]);
        has(world.run(&["models", "--refresh"]).fails(1, cause), "the catalogue is unchanged");
        assert_eq!(world.read(world.home.join("models.tsv")), stored);
    }
}

#[test]
fn a_stored_catalogue_that_is_stale_damaged_or_too_new_gives_way_to_the_shipped_one() {
    let world = World::new();
    for (header, window, warning) in [
        ("wrench-models 1 2001-01-01", "5", None),
        ("wrench-models 1 2999-01-01", "oops", Some("damaged row for deepseek/deepseek-flash")),
        ("wrench-models 2 2999-01-01", "5", Some("a newer Wrench")),
        ("<html>", "5", Some("is damaged")),
    ] {
        let text =
            format!("{header}\r\ndeepseek/deepseek-flash\t{{\"context_window\":{window}}}\r\n");
        world.write(world.home.join("models.tsv"), text);
        let run = world.run(&["models", "deepseek/deepseek-flash", "--json"]);
        assert_eq!(
            run.err.matches("--refresh").count(),
            usize::from(warning.is_some()),
            "{}",
            run.err
        );
        has(&run.err, warning.unwrap_or_default());
        assert_eq!(run.json()[0]["context_window"], 1_000_000);
    }
}

#[test]
fn other_words_after_models_are_a_prompt_and_the_users_own_subcommand_wins() {
    let model = Model::new([say("Indeed.")]);
    let world = World::with(&model);
    has(world.run(&["models", "are", "slow"]).ok(), "Indeed.");
    assert_eq!(model.messages()[1]["content"], "models are slow");
    world.plugin(
        "mine",
        "return { inject = { 'app', 'ui' }, apply = function(ctx) ctx.app.subcommand({ name = 'models', \
         description = 'Mine.', run = function() ctx.ui.print('my models') end }) end }",
    );
    assert_eq!(world.run(&["models"]).ok().trim(), "my models");
}
