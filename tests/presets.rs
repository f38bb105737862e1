//! The shipped providers: what they send, and how they rank beside the user's.

use crate::support::*;

fn default_model(world: &World) -> Value {
    Sdk::start(world, &[]).call("session/new", json!({}))["model"].clone()
}

#[test]
fn openrouter_gets_cache_control_wherever_claude_may_answer_beside_the_users_body() {
    let model = Model::new([]);
    let mut world = World::new();
    world.set("OPENROUTER_API_KEY", KEY).config(&format!(
        "[[row]]\nid = 'providers'\n\
         config.openrouter = {{ base_url = '{}', settings.body.provider.zdr = true }}",
        model.url
    ));
    for (name, is_cached) in [
        ("openrouter", true),
        ("openrouter/~anthropic/claude-sonnet-latest", true),
        ("openrouter/anthropic/claude-sonnet-5.6", true),
        ("openrouter/openai/gpt-6.2-sol", false),
    ] {
        model.add([say("ok")]);
        world.run(&["-p", "hi", "--model", name]).ok();
        let body = model.body(model.count() - 1);
        assert_eq!(body["cache_control"]["type"] == "ephemeral", is_cached, "{name}");
        assert_eq!(body["provider"]["zdr"], true, "{name}");
    }
}

#[test]
fn each_newer_preset_speaks_its_protocol_with_its_key() {
    for (preset, variable, path, header) in [
        ("xai", "XAI_API_KEY", "responses", "Bearer"),
        ("mistral", "MISTRAL_API_KEY", "chat/completions", "Bearer"),
        ("groq", "GROQ_API_KEY", "chat/completions", "Bearer"),
        ("cerebras", "CEREBRAS_API_KEY", "chat/completions", "Bearer"),
        ("together", "TOGETHER_API_KEY", "chat/completions", "Bearer"),
        ("kimi", "MOONSHOT_API_KEY", "chat/completions", "Bearer"),
        ("zai", "ZAI_API_KEY", "chat/completions", "Bearer"),
        ("minimax", "MINIMAX_API_KEY", "messages", "x-api-key:"),
        ("qwen", "DASHSCOPE_API_KEY", "chat/completions", "Bearer"),
        ("azure", "AZURE_OPENAI_API_KEY", "responses", "Bearer"),
        ("bedrock", "AWS_BEARER_TOKEN_BEDROCK", "messages", "x-api-key:"),
        ("vertex", "VERTEX_ACCESS_TOKEN", "chat/completions", "Bearer"),
    ] {
        let model = Model::new([status(401, "the script's own refusal")]);
        let mut world = World::new();
        world.set(variable, KEY).config(&format!(
            "[[row]]\nid = 'providers'\nconfig.{preset} = {{ extends = '{preset}', base_url = '{}' }}",
            model.url
        ));
        world.run(&["-p", "hi"]).fails(1, "the script's own refusal");
        has(&model.requests()[0].head, &format!("POST /v1/{path} "));
        has(&model.requests()[0].head, &format!("{header} {KEY}"));
    }
}

#[test]
fn a_newer_preset_is_the_default_only_if_nothing_else_is_and_it_has_an_address() {
    let mut world = World::new();
    world.set("AZURE_OPENAI_API_KEY", KEY).set("CEREBRAS_API_KEY", KEY);
    assert_eq!(default_model(&world), "cerebras/gpt-oss-120b");
    world.run(&["-p", "hi", "--model", "azure"]).fails(2, "needs AZURE_OPENAI_ENDPOINT");

    let model = Model::new([]);
    world.set("WORK_KEY", KEY).config(&format!(
        "[[row]]\nid = 'providers'\n\
         config.work = {{ base_url = '{}', key_env = 'WORK_KEY', default_model = 'coder' }}",
        model.url
    ));
    assert_eq!(default_model(&world), "work/coder");
    world.set("OPENAI_API_KEY", KEY);
    assert_eq!(default_model(&world), "openai/gpt-6.2-sol");
}

#[test]
fn a_plugins_provider_takes_a_newer_presets_name_without_a_word() {
    let world = World::new();
    world.plugin(
        "mine",
        "return { inject = { 'llm' }, permissions = { steer = true }, apply = function(ctx) \
         ctx.llm.provider({ name = 'groq', stream = function() return { text = 'mine' } end }) end }",
    );
    let run = world.run(&["-p", "hi", "--model", "groq/x"]);
    assert_eq!(run.err, "");
    assert_eq!(run.ok().trim(), "mine");
}

#[test]
fn a_model_named_like_a_newer_preset_stays_on_the_users_server() {
    let model = Model::new([say("ok"), say("ok"), say("ok")]);
    let mut world = World::new();
    world.config(&format!(
        "model = 'work/coder'\n[[row]]\nid = 'providers'\nconfig.work.base_url = '{}'",
        model.url
    ));
    world.run(&["-p", "hi", "--model", "mistral"]).ok();
    assert_eq!(model.body(0)["model"], "mistral");

    world.connect(&model);
    world.run(&["-p", "hi", "--model", "qwen/qwen3-8b"]).ok();
    assert_eq!(model.body(1)["model"], "qwen/qwen3-8b");
    world.run(&["-p", "hi", "--model", "zai-org/GLM", "--effort", "low"]).ok();
    assert_eq!(model.body(2)["thinking"], Value::Null);
    has(world.shell(&[]).say("/model nosuch/x"), "There is no provider `nosuch`");
    assert_eq!(model.count(), 3);
}
