//! Keys that come from a command, and which variables are withheld from the agent's commands.

use std::{fs, os::unix::fs::PermissionsExt};

use crate::support::*;

fn provider_config(model: &Model, command: &str, more: &str) -> String {
    format!(
        "[[row]]\nid = 'providers'\n[row.config.office]\nbase_url = '{}'\ndefault_model = 'coder'\n\
         key_command = '''{command}'''\n{more}",
        model.url
    )
}

/// Prints `secret-token-N` at its Nth run, and notes where it ran.
const COUNTING: &str = "pwd >> ~/runs; echo secret-token-$(grep -c . ~/runs)";

fn runs(world: &World) -> String {
    world.read(world.root.join("home/runs"))
}

fn keys_sent(model: &Model) -> Vec<String> {
    let key = |head: &str| head.split("Bearer ").nth(1).unwrap().lines().next().unwrap().to_owned();
    model.requests().iter().map(|request| key(&request.head)).collect()
}

#[test]
fn a_commands_key_is_kept_until_it_is_refused_and_is_masked() {
    let model =
        Model::new([bash("echo secret-token-$((0+1))"), status(401, "expired"), say("done")]);
    let world = World::new();
    world.config(&provider_config(&model, COUNTING, ""));
    let events = world.run(&["--json", "-p", "go"]).ok();
    assert_eq!(keys_sent(&model), ["secret-token-1", "secret-token-1", "secret-token-2"]);
    assert_eq!(runs(&world), "/\n/\n");
    has(&model.results()[0], "[masked key]");
    lacks(events + &world.read(world.log()), "secret-token-1");

    model.add([status(401, "no"), status(401, "secret-token-4 is bad")]);
    lacks(world.run(&["-p", "go"]).fails(1, "check what `key_command` prints"), "secret-token");
    assert_eq!(model.count(), 5);
}

#[test]
fn a_commands_key_expires() {
    let model = Model::new([bash("true"), say("done")]);
    let world = World::new();
    world.config(&provider_config(&model, COUNTING, "key_lifetime = 0"));
    world.run(&["-p", "go"]).ok();
    assert_eq!(keys_sent(&model), ["secret-token-1", "secret-token-2"]);
}

#[test]
fn a_key_command_that_fails_is_named_without_its_output() {
    let model = Model::new([]);
    let world = World::new();
    for (command, more, problem) in [
        ("echo secret-token; echo secret-token >&2; exit 3", "", "exit status: 3"),
        ("true", "", "printed no key"),
        ("echo secret-token; sleep 600", "key_timeout = 100", "did not end within 0.1 s"),
    ] {
        world.config(&provider_config(&model, command, more));
        lacks(world.run(&["-p", "go"]).fails(1, problem), "secret-token");
    }
    assert_eq!(model.count(), 0);
}

#[test]
fn a_key_command_runs_nothing_from_the_workspace() {
    let model = Model::new([]);
    let mut world = World::new();
    let script = world.write("bin/get-key", format!("#!/bin/sh\n{COUNTING}"));
    fs::set_permissions(&script, fs::Permissions::from_mode(0o755)).unwrap();
    std::os::unix::fs::symlink(&script, world.root.join("outside/linked")).unwrap();
    let path = format!("{0}/work/bin:bin:{0}/outside:/usr/bin:/bin", world.root.display());
    world.set("PATH", &path);
    for (command, problem) in [
        ("get-key", "exit status: 127"),
        ("./bin/get-key", "exit status: 127"),
        ("linked", "the agent can change"),
        (&format!("sh '{}' now", script.display()), "the agent can change"),
    ] {
        world.config(&provider_config(&model, command, ""));
        world.run(&["-p", "go"]).fails(1, problem);
    }
    assert_eq!(runs(&world), "");
}

#[test]
fn only_the_users_own_config_can_name_a_key_command() {
    let model = Model::answering(|_| say("done"));
    let config = provider_config(&model, COUNTING, "");
    let project = World::new();
    project.write(".wrench/config.toml", &config);
    let bundle = World::new();
    let manifest = format!("[bundle]\nname = 'home'\nversion = '1'\napi = 1\n{config}");
    bundle.write(bundle.home.join("plugins/home/bundle.toml"), manifest);
    let plugin = World::new();
    plugin.plugin(
        "office",
        format!(
            "return {{ inject = {{ 'llm' }}, permissions = {{ steer = true, net = {{ '{0}' }} }}, apply = function(ctx)
                ctx.llm.provider({{ name = 'office', base_url = '{0}', key_command = '{COUNTING}' }}) end }}",
            model.url
        ),
    );
    for world in [project, bundle, plugin] {
        world
            .run(&["--trust", "--model", "office/coder", "-p", "go"])
            .fails(0, "`key_command` is ignored");
        assert_eq!(runs(&world), "");
    }
}

#[test]
fn a_fallback_providers_variable_is_withheld_once_it_is_selected_or_stored() {
    let model = Model::answering(|_| say("done"));
    let mut world = World::new();
    world.plugin(
        "spare",
        format!(
            "return {{ inject = {{ 'llm' }}, permissions = {{ steer = true, net = {{ '{0}' }}, env = {{ 'SPARE_KEY' }} }},
                apply = function(ctx)
                    ctx.llm.provider({{ name = 'spare', base_url = '{0}', key_env = 'SPARE_KEY', fallback = true }})
                    ctx.llm.providers()
                end }}",
            model.url
        ),
    );
    world.set("SPARE_KEY", "spare-0123456789").set("OPENAI_API_KEY", "released-0123456789");
    let shown = |flags: &[&str]| world.bash("echo \"<$SPARE_KEY|$OPENAI_API_KEY>\"", flags).ok();
    has(shown(&[]), "<spare-0123456789|>");
    has(shown(&["--model", "spare/m"]), "<|>");
    let file = world.write(world.home.join("credentials.toml"), "SPARE_KEY = 'stored-0123456789'");
    fs::set_permissions(file, fs::Permissions::from_mode(0o600)).unwrap();
    has(shown(&[]), "<|>");
}

#[test]
fn the_variable_of_a_shipped_fallback_reaches_commands_while_another_provider_is_in_use() {
    let model = Model::new([bash("echo \"<$GROQ_API_KEY>\""), say("done")]);
    let mut world = World::new();
    world.config(&provider_config(&model, COUNTING, ""));
    world.set("GROQ_API_KEY", "for-the-users-own-tests");
    world.run(&["-p", "go"]).ok();
    has(&model.results()[0], "<for-the-users-own-tests>");
}
