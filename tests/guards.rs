//! Rules and secrets that are really on, and files in other encodings.

use std::io::Write;

use crate::support::*;

fn rules(lists: &str) -> String {
    format!("[[row]]\nid = 'permissions'\nconfig = {{ {lists} }}\n")
}

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn a_deny_outlasts_a_second_row_and_a_project_and_safe_says_that_it_drops_it() {
    let world = World::new();
    world.config(&(rules("deny = ['bash(touch *)']") + &rules("allow = ['bash(ls)']")));
    world.write(".wrench/config.toml", rules("allow = ['bash(touch *)']"));
    world.bash("touch a", &["--trust"]).fails(1, "the rule bash(touch *) denies");
    let mut shell = world.shell(&["--trust"]);
    has(shell.say("/permissions test bash touch a"), "from config (home)");
    has(world.bash("true", &["--safe"]).err, "deny and ask rules");
}

#[test]
fn a_rule_or_secret_that_can_never_match_is_a_warning_at_start_and_in_doctor() {
    let world = World::new();
    let secrets = "[sandbox]\nsecrets = ['$HOME/key', 'a/[b', '.env']\n";
    world.config(&(rules("deny = ['shell(git commit*)', 'Bash(git push:*)']") + secrets));
    for told in [world.bash("true", &[]).err, world.run(&["doctor"]).out] {
        has(&told, "shell(git commit*) matches nothing");
        has(&told, "`$HOME/key` under [sandbox] matches nothing");
        has(&told, "`a/[b` under [sandbox] matches nothing");
        lacks(&told, "git push");
        lacks(&told, ".env");
    }
}

#[test]
fn patterns_hide_secrets_from_file_tools_searches_and_commands() {
    let world = World::new();
    world.config("[sandbox]\nsecrets = ['.env', '**/*.pem', 'conf/*.key', 'vault', 'app/[id]/s']");
    let secrets = [".env", "api/.env", "a/b/c.PEM", "conf/a.key", "a/vault/b", "app/[id]/s"];
    for path in secrets {
        world.write(path, "word hidden\n");
        world.tool("read", json!({ "path": path }), &[]).fails(1, "secret paths");
    }
    world.write("other/conf/a.key", "word open\n");
    world.tool("write", json!({ "path": "new/.env", "content": "" }), &[]).fails(1, "secret paths");
    let searched = world.tool("grep", json!({ "pattern": "word" }), &[]).ok();
    assert_eq!(searched.trim(), "other/conf/a.key:1:word open");
    let head = "inject = { 'tools', 'fs' }, permissions = { read = 'session' },";
    world.plugin(
        "find",
        tool_plugin("find", head, "return table.concat(ctx.fs.find('a.key'), ' ')"),
    );
    assert_eq!(world.tool("find", json!({}), &[]).ok().trim(), "other/conf/a.key");

    world.write(".gitignore", "api/\n");
    let printed =
        world.bash("cat .env api/.env a/b/* conf/* a/vault/b app/*/s other/*/*; true", &[]).ok();
    has(&printed, "word open");
    lacks(&printed, "word hidden");
    has(world.bash("cat api/.env", &["--permissions", "full"]).ok(), "word hidden");
}

#[test]
fn rules_saved_by_two_processes_are_all_kept_and_hold_in_both() {
    let world = World::new();
    let mut shells = [world.shell(&[]), world.shell(&[])];
    has(shells[1].say("/permissions test read a0"), "No rule decides");
    std::thread::scope(|scope| {
        for (shell, letter) in shells.iter_mut().zip(['a', 'b']) {
            let lines: Vec<_> =
                (0..40).map(|n| format!("/permissions deny read({letter}{n})")).collect();
            scope.spawn(move || shell.say(&lines.join("\n")));
        }
    });
    assert_eq!(shells[0].say("/permissions").matches("read(").count(), 80);
    shells[0].say("/permissions deny bash(touch *)");
    has(shells[1].say("/permissions test bash touch a"), "Denied");
}

#[test]
fn an_update_runs_again_if_the_value_changed_meanwhile() {
    let world = World::new();
    let body = "return tostring(ctx.store.update('n', function(n)
        if not n then ctx.store.set('n', 10) end
        return (n or 0) + 1
    end))";
    world.plugin("count", tool_plugin("count", "inject = { 'tools', 'store' },", body));
    assert_eq!(world.tool("count", json!({}), &[]).ok().trim(), "11");
    assert_eq!(world.tool("count", json!({}), &[]).ok().trim(), "12");
}

#[test]
fn a_masked_key_is_not_written_back() {
    let world = World::with(&Model::new([]));
    let original = format!("KEY={KEY}\nMODE=1\n");
    world.write(".env", &original);
    has(world.tool("read", json!({ "path": ".env" }), &[]).ok(), "KEY=[masked key]");
    let content = "KEY=[masked key]\nMODE=2\n";
    world.tool("write", json!({ "path": ".env", "content": content }), &[]).fails(1, "holds a key");
    assert_eq!(world.read(".env"), original);
    world.tool("edit", json!({ "path": ".env", "old": "MODE=1", "new": "MODE=2" }), &[]).ok();
    world.tool("write", json!({ "path": "notes.md", "content": content }), &[]).ok();
}

#[test]
fn files_in_utf16_are_read_by_their_bom() {
    let model = Model::new([say("Done.")]);
    let world = World::with(&model);
    world.write(world.home.join("config.toml"), utf16(&rules("deny = ['read(café.txt)']")));
    world.plugin("greet", utf16(&constant("greet", "olá")));
    world.write("AGENTS.md", utf16("Répondez.\r\n"));
    world.tool("read", json!({ "path": "café.txt" }), &[]).fails(1, "denies");
    has(world.tool("greet", json!({}), &[]).ok(), "olá");

    let prompt = std::fs::File::open(world.write("prompt", utf16("Ça va?"))).unwrap();
    Run::of(world.command(&["-p", "-"]).stdin(prompt).output().unwrap()).ok();
    has(model.body(0).to_string(), "Répondez.");
    has(model.body(0).to_string(), "Ça va?");
}

#[test]
fn a_file_in_an_older_encoding_is_named_with_the_line() {
    let world = World::with(&Model::new([say("Done.")]));
    let path = world.write("AGENTS.md", b"one\ncaf\xe9");
    has(world.run(&["-p", "hi"]).err, "AGENTS.md is skipped: invalid: line 2 is not UTF-8");
    let prompt = std::fs::File::open(path).unwrap();
    Run::of(world.command(&["-p", "-"]).stdin(prompt).output().unwrap()).fails(2, "stdin: line 2");

    world.plugin("old", b"-- caf\xe9\nreturn { apply = function() end }");
    has(world.row("old")["error"].to_string(), "old.luau: line 1 is not UTF-8");
    let config = b"[[row]]\nid = 'permissions'\nconfig.deny = ['read(caf\xe9.txt)']";
    world.write(world.home.join("config.toml"), config);
    let told = world.bash("true", &[]).fails(2, "line 3 is not UTF-8");
    has(&told, "config.toml");
    has(&told, "Windows-1252");
}

#[test]
fn grep_names_a_file_whose_line_is_too_long() {
    let world = World::new();
    let mut file = std::fs::File::create(world.work.join("huge.txt")).unwrap();
    file.write_all(&vec![b'a'; 65 << 20]).unwrap();
    let found = world.tool("grep", json!({ "pattern": "needle" }), &[]).ok();
    has(found, "huge.txt was not searched to its end: it has a line of more than 64 MB");
}
