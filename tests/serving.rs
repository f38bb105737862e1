//! The loopback server behind the web profile and `http.serve`. The page itself is tested in a browser.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
};

use crate::support::*;

/// Returns the whole response. `headers` replace the usual Host.
fn visit(url: &str, method: &str, headers: Option<&str>, body: &[u8]) -> String {
    let (host, path) = url.trim().strip_prefix("http://").unwrap().split_once('/').unwrap();
    let headers = headers.map_or(format!("host: {host}"), |it| it.replace("HOST", host));
    let mut connection = TcpStream::connect(host).unwrap();
    let length = body.len();
    write!(
        connection,
        "{method} /{path} HTTP/1.1\r\n{headers}\r\ncontent-length: {length}\r\nconnection: close\r\n\r\n"
    )
    .unwrap();
    // A refusal may come before all is sent.
    connection.write_all(body).ok();
    let mut response = Vec::new();
    connection.read_to_end(&mut response).ok();
    String::from_utf8_lossy(&response).into_owned()
}

#[test]
fn the_web_profile_answers_only_its_own_pages_and_survives_bad_requests() {
    let world = World::new();
    let mut child = world.spawn(&["--profile", "web"]);
    let printed = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let url = printed.strip_prefix("Wrench is at ").unwrap();
    let (rpc, info) = (format!("{url}rpc"), br#"{"jsonrpc":"2.0","id":1,"method":"info"}"#);
    let tokenless = format!("{}/rpc", url.rsplitn(3, '/').last().unwrap());
    let answers = [
        (visit(&tokenless, "POST", None, info), "404"),
        (visit(&rpc, "POST", Some("host: rebound.example"), info), "403"),
        (visit(&rpc, "POST", Some("host: HOST\r\norigin: http://other.example"), info), "403"),
        (visit(&rpc, "POST", Some("host: HOST\r\norigin: null"), info), "403"),
        (visit(&format!("{url}../bundles/base/bundle.toml"), "GET", None, b""), "404"),
        (visit(&rpc, "POST", None, &vec![b' '; (16 << 20) + 1]), "413"),
        (visit(&rpc, "POST", None, b"{"), "-32700"),
        (
            visit(&rpc, "POST", Some("host: HOST\r\norigin: http://HOST"), info),
            "\"profile\":\"web\"",
        ),
        (visit(url, "GET", None, b""), "default-src 'none'"),
    ];
    signal(&child, libc::SIGTERM);
    child.wait().unwrap();
    answers.iter().for_each(|(response, part)| has(response, part));
}

#[test]
fn a_plugins_server_needs_the_right_and_ends_with_the_plugin() {
    let source = |rights: &str| {
        format!(
            "return {{ inject = {{ 'http', 'commands' }}, permissions = {{ {rights} }}, apply = function(ctx)
                local url = ctx.http.serve(function(visit) return {{ status = 201, \
                headers = {{ ['content-type'] = 'text/css' }}, \
                body = `{{visit.path}} {{visit.query.q}} {{visit.body}}` }} end)
                ctx.commands.register({{ name = 'url', run = function() return url end }})
            end }}"
        )
    };
    let world = World::new();
    world.plugin("site", source(""));
    has(world.row("site").to_string(), "listen = true");

    world.plugin("site", source("listen = true"));
    let mut shell = world.shell(&[]);
    let url = shell.say("/url").trim().to_owned();
    let response = visit(&format!("{url}page?q=a%20b"), "POST", None, b"sent");
    ["201", "/page a b sent"].iter().for_each(|part| has(&response, part));
    lacks(&response, "text/html");
    shell.say("/plugins disable site");
    assert!(TcpStream::connect(url.split('/').nth(2).unwrap()).is_err());
}
