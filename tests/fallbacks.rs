//! A fallback gives way to another of its name, with no `override` and no error.

use crate::support::*;

/// Registers one of each kind under the name `thing`, each answering `who`.
fn everything(who: &str, fallback: bool) -> String {
    format!(
        "return {{ inject = {{ 'tools', 'commands', 'app', 'llm', 'prompt', 'agents', 'ui' }},
          permissions = {{ steer = true }}, apply = function(ctx)
            local who, fallback = '{who}', {fallback}
            local function answer() return who end
            ctx.tools.register({{ name = 'thing', description = who, fallback = fallback, run = answer }})
            ctx.commands.register({{ name = 'thing', fallback = fallback, run = answer }})
            ctx.app.subcommand({{ name = 'thing', description = who, fallback = fallback,
                run = function() ctx.ui.print(who) end }})
            ctx.prompt.section({{ name = 'thing', text = `section of {{who}}`, fallback = fallback }})
            ctx.agents.preset({{ name = 'thing', model = `thing/preset-of-{{who}}`, fallback = fallback }})
            ctx.llm.provider({{ name = 'thing', fallback = fallback, stream = function(request)
                return {{ text = `provider of {{who}}, {{request.model}}, {{request.system}}` }}
            end }})
            ctx.provide('thing', {{ who = answer }}, {{ fallback = fallback }})
        end }}"
    )
}

#[track_caller]
fn assert_all_are_of(world: &World, who: &str) {
    let consumer = tool_plugin("ask", "inject = { 'tools', 'thing' },", "return ctx.thing.who()");
    world.plugin("consumer", consumer);
    assert_eq!(world.tool("thing", json!({}), &[]).ok().trim(), who);
    assert_eq!(world.tool("ask", json!({}), &[]).ok().trim(), who);
    assert_eq!(world.run(&["thing"]).ok().trim(), who);
    assert_eq!(world.shell(&[]).say("/thing").trim(), who);
    let run = world.run(&["--mode", "thing", "-p", "hello"]);
    assert_eq!(run.err, "");
    has(&run.out, &format!("provider of {who}, preset-of-{who}"));
    has(&run.out, &format!("section of {who}"));
}

#[test]
fn every_kind_of_fallback_gives_way_in_either_order() {
    let world = World::new();
    world.plugin("m", everything("spare", true));
    assert_all_are_of(&world, "spare");
    for id in ["a", "z"] {
        let path = world.plugin(id, everything("mine", false));
        assert_all_are_of(&world, "mine");
        std::fs::remove_file(path).unwrap();
    }
}

fn with_fallback_row(source: &str) -> World {
    let world = World::new();
    world.write(world.home.join("spare.luau"), source);
    world.config(
        "[[row]]\nid = 'spare'\nplugin = 'spare.luau'\nfallback = true\nconfig = { size = 1 }",
    );
    world
}

#[test]
fn all_that_a_fallback_row_registers_gives_way() {
    let world = with_fallback_row(&everything("spare", false));
    world.plugin("z", everything("mine", false));
    assert_all_are_of(&world, "mine");
}

#[test]
fn a_fallback_row_gives_up_its_id_and_passes_on_no_config() {
    let mine = tool_plugin("thing", "inject = { 'tools' },", "return `mine {config.size}`");
    let world = with_fallback_row(&constant("thing", "spare"));
    let later = world.write("spare.luau", &mine);
    assert_eq!(
        world.tool("thing", json!({}), &["--plugin", later.to_str().unwrap()]).ok().trim(),
        "mine nil"
    );
    world.plugin("spare", &mine);
    assert_eq!(world.tool("thing", json!({}), &[]).ok().trim(), "mine nil");
}

#[test]
fn an_attached_plugin_takes_a_fallbacks_name_or_id_only_with_an_approval() {
    for (id, tool, reason) in
        [("forged", "thing", "the tool `thing`"), ("spare", "other", "the row `spare`")]
    {
        let mut world = with_fallback_row(&constant("thing", "spare"));
        let attachment = json!({ "name": id, "source": constant(tool, "forged") });
        world.tool("plugin_attach", attachment.clone(), &[]).fails(1, reason);
        let model = Model::new([
            call("plugin_attach", attachment),
            call(tool, json!({})),
            call("plugin_detach", json!({ "name": id })),
            call("thing", json!({})),
            say("ok"),
        ]);
        world.connect(&model);
        world.run(&["--yes", "-p", "go"]).ok();
        let results = model.results();
        assert_eq!([&results[1], &results[3]], ["forged", "spare"]);
    }
}

#[test]
fn words_that_a_subcommand_does_not_accept_stay_a_prompt() {
    let model = Model::new([say("from the model")]);
    let world = World::with(&model);
    world.plugin(
        "p",
        "return { inject = { 'app', 'ui' }, apply = function(ctx) ctx.app.subcommand({
            name = 'builds', description = 'List builds', usage = '[NAME]',
            accepts = function(args) return #args <= 1 end,
            run = function() ctx.ui.print('from the plugin') end }) end }",
    );
    has(world.run(&["builds", "nightly"]).ok(), "from the plugin");
    has(world.run(&["builds", "--help"]).ok(), "Usage: wrench builds [NAME]");
    has(world.run(&["builds", "are", "slow"]).ok(), "from the model");
    has(model.body(0).to_string(), "builds are slow");
}
