//! What confined commands reach through the proxy.
//!
//! Hosts end in `.invalid`, which is never looked up, and a `Site` plays the user's proxy to them.

use crate::support::*;

/// `get` makes a plain request, `tunnel` uses CONNECT, and `direct` uses no proxy.
const CLIENT: &str = r#"
open() { exec 3<>"/dev/tcp/127.0.0.1/${1##*:}"; }
# In one write: printf makes one for each line, and a proxy may hang up after a bad first line.
send() {
    printf -v head '%s HTTP/1.1\r\nHost: x\r\nConnection: %s\r\n\r' "$1" "${2:-close}"
    cat <<< "$head" >&3
}
get() { open "$HTTP_PROXY"; send "GET http://$1/page"; cat <&3; }
direct() { open "$1" && send "GET /page" && cat <&3; }
tunnel() {
    open "$https_proxy"; send "CONNECT $1" keep-alive
    read -r status <&3; echo "$status"; [[ $status == *200* ]] || return
    while read -r line <&3 && [[ $line != $'\r' ]]; do :; done
    send "GET /page"; cat <&3
}
socks() {
    open "$SOCKS_PROXY"
    printf "\5\1\0\5\1\0\3\\$(printf %o ${#1})$1\0\120" >&3
    status=$(dd bs=1 count=12 status=none <&3 | od -An -tu1 -j3 -N1); echo "socks status" $status
    ((status == 0)) || return
    send "GET /page"; cat <&3
}
"#;
const PAGE: &str = "marmalade";

fn furnish(world: &mut World) -> Site {
    world.write("../site/page", PAGE);
    let client = world.write("../client.sh", CLIENT);
    let site = Site::serve(world.root.join("site"));
    world.set("BASH_ENV", client.to_str().unwrap());
    world.set("ALL_PROXY", &format!("http://me:pw@127.0.0.1:{}", site.port));
    site
}

fn furnished() -> (World, Site) {
    let mut world = World::new();
    let site = furnish(&mut world);
    (world, site)
}

fn output(world: &World, line: &str, flags: &[&str]) -> String {
    let run = world.bash(line, flags);
    run.out + &run.err
}

#[test]
fn with_nobody_to_ask_a_host_is_refused_and_the_result_names_it_and_the_setting() {
    let (world, site) = furnished();
    let result = output(&world, "get a.invalid; tunnel b.invalid:22; socks c.invalid", &[]);
    has(&result, "403 Forbidden");
    has(&result, "socks status 2");
    has(&result, "[the sandbox refused a connection to a.invalid:80");
    for host in ["a.invalid", "b.invalid:22", "c.invalid"] {
        has(&result, &format!("`hosts = [\"{host}\"]` under [sandbox]"));
    }
    assert_eq!(site.heard(), "");
    has(output(&world, "get a.invalid", &["--yes"]), PAGE);
}

#[test]
fn listed_hosts_are_reached_by_every_protocol_through_the_users_proxy() {
    for mut world in World::for_each_user() {
        let site = furnish(&mut world);
        world.config("[sandbox]\nhosts = ['*.a.invalid', 'b.invalid:443']");
        let line = "get x.a.invalid; tunnel B.invalid.:443; socks y.a.invalid";
        assert_eq!(world.bash(line, &[]).ok().matches(PAGE).count(), 3);
        has(site.heard(), "GET http://x.a.invalid/page");
        has(site.heard(), "CONNECT b.invalid:443");
        assert_eq!(site.heard().matches("Basic bWU6cHc=").count(), 3);
        lacks(world.bash("env", &[]).ok(), "me:pw");
        let others =
            "tunnel b.invalid:443 > /dev/null; get b.invalid; get a.invalid; get xa.invalid";
        lacks(output(&world, others, &[]), PAGE);

        world.set("ALL_PROXY", &format!("socks5h://127.0.0.1:{}", site.port));
        has(world.bash("get z.a.invalid", &[]).ok(), PAGE);
        has(site.heard(), "SOCKS z.a.invalid\nGET /page");
        world.set("NO_PROXY", ".a.invalid");
        has(output(&world, "get z.a.invalid", &[]), "cannot be reached: its name was not found");
    }
}

#[test]
fn each_request_of_a_connection_is_judged_and_a_malformed_one_is_refused() {
    let (world, site) = furnished();
    world.config("[sandbox]\nhosts = ['a.invalid']");
    let two = "open $HTTP_PROXY; send 'GET http://a.invalid/page' keep-alive; \
        send 'GET http://b.invalid/page'; cat <&3";
    let result = output(&world, two, &[]);
    has(&result, PAGE);
    has(&result, "refused a connection to b.invalid");
    lacks(site.heard(), "b.invalid");
    for request in ["GET /page", "CONNECT a.invalid", "GET http://a..invalid/", "what is this"] {
        has(output(&world, &format!("open $HTTP_PROXY; send '{request}'; cat <&3"), &[]), " 400 ");
    }
}

#[test]
fn a_host_takes_one_question_and_the_answer_lasts_as_long_as_it_says() {
    let twice = || bash("get a.invalid & tunnel a.invalid:443; wait; get a.invalid");
    let model = Model::new([]);
    let (mut world, _site) = furnished();
    world.connect(&model);
    let pages = |sdk: &mut Sdk, session: &Value, answer: Option<&str>| {
        model.add([twice(), say("Done.")]);
        let turn = sdk.prompt(session, "go");
        if let Some(answer) = answer {
            let approval = sdk.hear("approval");
            assert_eq!(approval["kind"], "connect");
            has(approval["title"].as_str().unwrap(), "connect to a.invalid?");
            sdk.call("approval/answer", json!({ "id": approval["id"], "answer": answer }));
        }
        sdk.result(turn);
        model.results().last().unwrap().matches(PAGE).count()
    };
    let mut sdk = Sdk::start(&world, &[]);
    let session = sdk.session();
    assert_eq!(pages(&mut sdk, &session, Some("no")), 0);
    has(&model.results()[0], "the user refused to let a command connect to a.invalid");
    assert_eq!(pages(&mut sdk, &session, Some("once")), 3);
    assert_eq!(pages(&mut sdk, &session, Some("session")), 3);
    assert_eq!(pages(&mut sdk, &session, None), 3);
    let session = sdk.session();
    assert_eq!(pages(&mut sdk, &session, Some("always")), 3);
    sdk.leave();
    has(world.bash("get a.invalid", &[]).ok(), PAGE);
}

#[test]
fn a_command_stands_still_during_its_question_which_a_cancel_withdraws() {
    let line = "echo $$ > pid; get a.invalid";
    let model = Model::new([bash(line), say("Done."), bash(line)]);
    let (mut world, _site) = furnished();
    world.connect(&model);
    let await_pause = || {
        let state = || world.read(format!("/proc/{}/stat", world.read("pid").trim()));
        eventually("the command is stopped", || state().contains(") T"));
    };
    let mut sdk = Sdk::start(&world, &[]);
    let session = sdk.session();
    let turn = sdk.prompt(&session, "go");
    let approval = sdk.hear("approval");
    await_pause();
    sdk.call("approval/answer", json!({ "id": approval["id"], "answer": "once" }));
    sdk.result(turn);
    has(&model.results()[0], PAGE);

    let turn = sdk.prompt(&session, "again");
    let approval = sdk.hear("approval");
    await_pause();
    sdk.call("session/cancel", json!({ "session": session }));
    assert_eq!(sdk.result(turn)["status"], "cancelled");
    sdk.wait(|it| it["method"] == "settled" && it["params"]["id"] == approval["id"]);
    eventually("the command is gone", || !is_running(&world.read("pid")));
}

#[test]
fn denies_and_asks_for_fetch_bind_commands_but_its_allows_do_not() {
    let (world, site) = furnished();
    world.config(&format!(
        "[sandbox]\nhosts = ['denied.invalid', 'asked.invalid', 'localhost:{0}']\n\
         [[row]]\nid = 'permissions'\n\
         config.deny = ['fetch(denied.invalid)', 'fetch(localhost)', 'fetch(port.invalid:443)']\n\
         config.ask = ['fetch(asked.invalid)']\n\
         config.allow = ['fetch(allowed.invalid)', 'bash']",
        site.port
    ));
    has(output(&world, "get denied.invalid", &["--yes"]), "the rule fetch(denied.invalid) denies");
    has(output(&world, "tunnel port.invalid:443", &["--yes"]), "fetch(port.invalid:443) denies");
    has(output(&world, &format!("direct {}", site.port), &["--yes"]), "fetch(localhost) denies");
    has(output(&world, "get asked.invalid", &[]), "nobody is there to ask");
    has(output(&world, "get allowed.invalid", &[]), "nobody is there to ask");
    assert_eq!(site.heard(), "");
    has(output(&world, "get asked.invalid", &["--yes"]), PAGE);
}

#[test]
fn a_private_address_is_refused_unless_named_even_with_yes_or_a_wildcard() {
    let (world, site) = furnished();
    let port = site.port;
    world.config("[sandbox]\nhosts = ['*', '*.localhost']");
    // The last is private only once it is resolved.
    for host in ["localhost", "127.0.0.1", "127.1", "[::ffff:127.0.0.1]", "app.localhost"] {
        let line = format!("get '{host}:{port}'; tunnel '{host}:{port}'");
        has(output(&world, &line, &["--yes"]), "it is a private address");
    }
    assert_eq!(site.heard(), "");
    world.config(&format!("[sandbox]\nhosts = ['app.localhost:{port}']"));
    has(world.bash(&format!("get app.localhost:{port}"), &[]).ok(), PAGE);
    has(site.heard(), "GET /page");
    world.config("[sandbox]\nhosts = ['https://a.invalid/x']");
    has(output(&world, "true", &[]), "must be a host");
}

#[test]
fn a_named_service_is_reached_from_inside_only_in_workspace_mode_and_with_the_net_right() {
    for mut world in World::for_each_user() {
        let site = furnish(&mut world);
        let reach = format!("direct {}", site.port);
        let config = format!("[sandbox]\nhosts = ['localhost:{}']", site.port);
        world.config(&config);
        has(world.bash(&reach, &[]).ok(), PAGE);
        let read_only = ["--permissions", "read-only", "--yes"];
        has(output(&world, &reach, &read_only), "Connection refused");
        lacks(output(&world, "env", &read_only), "SOCKS_PROXY");

        // A process is left running, so that the service is open in the sandbox of those who may use it.
        let body = format!(
            "ctx.tools.call('bash', {{ command = 'sleep 600 &> /dev/null &' }})
             return ctx.exec.run('{reach}', {{ merge = true }}).stdout"
        );
        for (net, expected) in [("net = 'session'", PAGE), ("", "Connection refused")] {
            let head = format!(
                "inject = {{ 'tools', 'exec' }}, \
                 permissions = {{ exec = 'session', tools = 'session', {net} }},"
            );
            world.plugin("probe", tool_plugin("probe", &head, &body));
            has(world.tool("probe", json!({}), &["--yes"]).ok(), expected);
        }
    }
}

#[test]
fn a_plugins_test_has_no_proxy() {
    let (world, site) = furnished();
    let port = site.port;
    world.write("mine.luau", constant("mine", "x"));
    world.write(
        "mine.test.luau",
        format!(
            "return {{ offline = function(t)
                t.patch('[sandbox]\\nhosts = [\"localhost:{port}\"]')
                local output = t.call('bash', {{ command = 'echo > /dev/tcp/127.0.0.1/{port}; env' }})
                t.contains(output, 'Connection refused')
                t.lacks(output, 'PROXY')
            end }}"
        ),
    );
    has(world.run(&["plugin", "test", "mine.test.luau"]).ok(), "1 passed");
}

#[test]
fn a_job_loses_the_network_when_its_session_turns_read_only() {
    let start = call("job_start", json!({ "command": "read < go; get a.invalid > /dev/null" }));
    let wait = call("job", json!({ "action": "wait", "id": 1 }));
    let model = Model::new([start, say("Started.")]);
    let (mut world, site) = furnished();
    world.connect(&model);
    world.config("[sandbox]\nhosts = ['a.invalid']");
    world.sh("mkfifo go");
    let mut shell = world.shell(&[]);
    shell.say("start it");
    shell.say("/permissions read-only");
    world.write("go", "\n");
    model.add([wait, say("Done."), say("Done.")]);
    shell.say("wait for it");
    has(&model.results()[1], "cannot use the network: the permission mode is read-only");
    assert_eq!(site.heard(), "");
}
