//! A key is pasted unseen, checked, and stored.

use std::{
    fs::{self, File, Permissions},
    os::unix::fs::PermissionsExt,
    process::Command,
};

use crate::support::*;

const WRONG: &str = "sk-wrong-9876543210";

fn refusal() -> Reply {
    status(401, json!({ "error": { "message": format!("Incorrect API key: {WRONG}") } }))
}

/// Has the provider `office`, with these further keys.
fn office(url: &str, more: &str) -> World {
    let world = World::new();
    world.config(&format!(
        "[[row]]\nid = 'providers'\n[row.config.office]\nbase_url = '{url}'\nkey_env = 'OFFICE_KEY'\n{more}"
    ));
    world
}

fn usual(model: &Model) -> World {
    office(&model.url, "default_model = 'coder'")
}

fn piped(world: &World, provider: &str, key: &str) -> Command {
    let file = world.write(world.root.join(format!("{provider}.key")), key);
    let mut command = world.command(&["login", provider]);
    command.stdin(File::open(file).unwrap());
    command
}

fn login(world: &World, key: &str) -> Run {
    Run::of(piped(world, "office", key).output().unwrap())
}

fn credentials(world: &World) -> String {
    world.read(world.home.join("credentials.toml"))
}

#[test]
fn the_first_message_waits_for_a_key_that_is_never_shown() {
    let model = Model::new([refusal(), say("OK"), say("the answer")]);
    let world = usual(&model);
    let mut terminal = Terminal::ready(&world, &[]);
    terminal.line("my first question");
    terminal.wait_for("answer ›");
    terminal.line("office");
    terminal.wait_for("key ›");
    terminal.line(WRONG);
    eventually("the key is asked for again", || {
        terminal.screen().matches("Paste the key").count() == 2
    });
    has(terminal.screen(), "was refused");
    assert_eq!(credentials(&world), "");
    terminal.keys(&format!("\x1b[200~{KEY}\n\x1b[201~\r"));
    terminal.wait_for("the answer");
    terminal.wait_for_prompt();

    has(&model.requests()[2].head, KEY);
    has(model.body(2).to_string(), "my first question");
    assert_eq!(credentials(&world), format!("OFFICE_KEY = \"{KEY}\"\n"));
    let history = || world.read(world.home.join("history"));
    eventually("the history is saved", || history().contains("my first question"));
    for seen in [terminal.raw(), world.read(world.log()), history()] {
        lacks(&seen, KEY);
        lacks(&seen, WRONG);
    }
}

#[test]
fn a_key_given_to_the_slash_command_stays_out_of_the_history() {
    let world = usual(&Model::new([]));
    let mut terminal = Terminal::ready(&world, &[]);
    terminal.line(&format!("/login office {KEY}"));
    terminal.wait_for("its name alone");
    terminal.wait_for_prompt();
    terminal.line("/help");
    let history = || world.read(world.home.join("history"));
    eventually("the history is saved", || history().contains("/help"));
    lacks(history(), KEY);
}

#[test]
fn the_subcommand_asks_on_a_terminal_without_echo() {
    let model = Model::new([say("OK")]);
    let world = usual(&model);
    let mut terminal = Terminal::open(&world, &["login"], 200);
    terminal.wait_for(". office");
    terminal.line("office");
    terminal.wait_for("not shown");
    terminal.line(KEY);
    terminal.wait_for("The model is office/coder");
    assert!(terminal.child.wait().unwrap().success());
    lacks(terminal.raw(), KEY);
}

#[test]
fn storing_a_key_keeps_the_rest_of_the_file() {
    let model = Model::answering(|_| say("OK"));
    let world = usual(&model);
    for (before, after) in [
        ("\u{feff}# é\r\nA = 'a'", "\u{feff}# é\r\nA = 'a'\r\nOFFICE_KEY = \"KEY!\"\r\n"),
        (
            "\u{feff}# é\nOFFICE_KEY='old' # work\nB = 'b'\n",
            "\u{feff}# é\nOFFICE_KEY=\"KEY!\" # work\nB = 'b'\n",
        ),
    ] {
        let file = world.write(world.home.join("credentials.toml"), before);
        fs::set_permissions(&file, Permissions::from_mode(0o600)).unwrap();
        login(&world, &format!("\u{feff}{KEY}\r\n")).ok();
        assert_eq!(credentials(&world), after.replace("KEY!", KEY));
    }
    let damaged = format!("A = {WRONG}");
    world.write(world.home.join("credentials.toml"), &damaged);
    lacks(login(&world, KEY).fails(1, "must be NAME"), WRONG);
    assert_eq!(credentials(&world), damaged);
}

#[test]
fn logins_side_by_side_lose_nothing() {
    let model = Model::answering(|_| say("OK"));
    let names = ["a", "b", "c", "d"];
    let provider = |name| {
        format!(
            "[row.config.{name}]\nbase_url = '{}'\nkey_env = 'KEY_{name}'\ndefault_model = 'm'\n",
            model.url
        )
    };
    let world = office(&model.url, &names.map(provider).concat());
    let children = names.map(|name| piped(&world, name, &format!("{KEY}{name}")).spawn().unwrap());
    for child in children {
        Run::of(child.wait_with_output().unwrap()).ok();
    }
    for name in names {
        has(credentials(&world), &format!("KEY_{name} = \"{KEY}{name}\""));
    }
    assert_eq!(
        world.home.join("credentials.toml").metadata().unwrap().permissions().mode() & 0o777,
        0o600
    );
}

#[test]
fn only_a_key_that_the_server_knows_is_stored() {
    let listing = || status(200, json!({ "data": [{ "id": "listed" }] }));
    let retired = || status(404, "no such model");
    let cases = [
        ("default_model = 'm'", vec![refusal()], Some("was refused")),
        ("default_model = 'm'", vec![status(400, "API key not valid")], Some("was refused")),
        ("default_model = 'm'", vec![status(503, "down")], Some("not available")),
        ("default_model = 'm'", vec![Reply::Raw(Vec::new())], Some("not available")),
        (
            "default_model = 'm'",
            vec![retired(), listing(), listing()],
            Some("could not be checked"),
        ),
        ("default_model = 'm'", vec![retired(), listing(), refusal()], None),
        ("default_model = 'm'", vec![status(402, "no credit")], None),
        ("default_model = 'm'", vec![chat(&[], "length")], None),
        ("", vec![listing(), listing(), refusal()], Some("was refused")),
        ("", vec![listing(), refusal()], None),
    ];
    for (config, replies, problem) in cases {
        let model = Model::new(replies);
        let world = office(&model.url, config);
        let run = login(&world, WRONG);
        let said = match problem {
            Some(problem) => run.fails(1, problem),
            None => run.ok(),
        };
        lacks(&said, WRONG);
        assert!(model.is_spent(), "{said}");
        assert_eq!(credentials(&world).is_empty(), problem.is_some(), "{said}");
    }
}

#[test]
fn a_variable_that_shadows_the_stored_key_is_named() {
    let model = Model::new([say("OK")]);
    let mut world = usual(&model);
    world.set("OFFICE_KEY", WRONG);
    login(&world, KEY).fails(0, "OFFICE_KEY is set to another key");
    has(&model.requests()[0].head, KEY);
}

#[test]
fn without_a_terminal_wrench_says_what_to_run() {
    let world = usual(&Model::new([]));
    world.run(&["-p", "hello"]).fails(2, "`wrench login`");
    world.run(&["--model", "office", "-p", "hello"]).fails(2, "`wrench login office`");
    world.run(&["-p", "/login office"]).fails(1, "run `wrench login`");
    world.run(&["login"]).fails(1, "< keyfile");
    world.run(&["login", "offfice"]).fails(1, "did you mean \"office\"");
    lacks(
        world.run(&["login", "office", "sk-0123456789abcdefghij"]).fails(1, "name alone"),
        "sk-0123",
    );
    login(&world, "").fails(1, "No key was given");
    login(&world, "two\nlines").fails(1, "one word");
}

#[test]
fn login_shows_in_the_help_and_takes_nothing_that_was_the_users() {
    let model = Model::answering(|body| say(&body["messages"][1]["content"].to_string()));
    let world = World::with(&model);
    has(world.run(&["--help"]).ok(), "\n  login ");
    assert!(!world.home.exists());
    has(world.run(&["login", "page", "is", "broken"]).ok(), "login page is broken");
    has(world.run(&["login", "fails"]).ok(), "login fails");

    let template = world.write(world.home.join("prompts/login.md"), "Review the login page");
    let run = world.run(&["-p", "/login"]);
    assert_eq!(run.err, "");
    has(run.ok(), "Review the login page");
    fs::remove_file(template).unwrap();

    let mine = "return { inject = { 'app', 'commands' }, apply = function(ctx)
        ctx.commands.register({ name = 'login', fallback = true, run = function() return 'mine' end })
        ctx.app.subcommand({ name = 'login', description = 'Mine', run = function() return 7 end }) end }";
    for id in ["auth", "login"] {
        let path = world.plugin(id, mine);
        assert_eq!(world.run(&["-p", "/login"]).ok().trim(), "mine");
        assert_eq!(world.run(&["login", "to", "staging"]).fails(7, ""), "");
        fs::remove_file(path).unwrap();
    }
}
