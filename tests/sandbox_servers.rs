//! Ports that confined commands listen on, as the user sees them.

use std::{
    io::Read,
    net::{TcpListener, TcpStream},
};

use crate::support::*;

/// Listens on each port given, and greets whoever comes.
const SERVER: &str = "import select, socket, sys
servers = [socket.create_server((sys.argv[1], int(port))) for port in sys.argv[2:]]
while True:
    for server in select.select(servers, [], [])[0]:
        with server.accept()[0] as client:
            client.sendall(b'from inside')
";

fn job(sdk: &mut Sdk, session: &Value, model: &Model, tool: &str, args: Value) -> String {
    model.add([call(tool, args), say("Done.")]);
    sdk.turn(session, "go");
    model.results().pop().unwrap()
}

fn notice(sdk: &mut Sdk, part: &str) -> String {
    let text = |message: &Value| message["params"]["text"].as_str().unwrap_or_default().to_owned();
    text(&sdk.wait(|it| it["method"] == "notice" && text(it).contains(part)))
}

fn greeting(port: u16) -> std::io::Result<String> {
    let mut text = String::new();
    TcpStream::connect(("127.0.0.1", port))?.read_to_string(&mut text)?;
    Ok(text)
}

/// Whether that process holds a socket that listens on the port. Connecting could reach another test's.
fn listens(pid: u32, port: u16) -> bool {
    let descriptors = std::fs::read_dir(format!("/proc/{pid}/fd")).unwrap().flatten();
    let held: Vec<_> = descriptors.filter_map(|it| std::fs::read_link(it.path()).ok()).collect();
    let table = std::fs::read_to_string("/proc/net/tcp").unwrap();
    table.lines().map(|line| line.split_whitespace().collect::<Vec<_>>()).any(|columns| {
        columns[1].ends_with(&format!(":{port:04X}"))
            && columns[3] == "0A"
            && held.contains(&format!("socket:[{}]", columns[9]).into())
    })
}

#[test]
fn a_dev_server_is_fetched_from_outside_and_by_the_next_command_until_it_ends() {
    for (mut world, address) in World::for_each_user().into_iter().zip(["127.0.0.1", "0.0.0.0"]) {
        let model = Model::new([]);
        world.connect(&model);
        world.write("server.py", SERVER);
        let mut sdk = Sdk::start(&world, &[]);
        let session = sdk.session();
        // The kernel picks the ports inside, and any one of them may be taken outside.
        let command = format!("/usr/bin/python3 server.py {address} 0 0 0 0");
        job(&mut sdk, &session, &model, "job_start", json!({ "command": command }));
        let opened = notice(&mut sdk, "is open at localhost:");
        let port: u16 = opened.rsplit(':').next().unwrap().parse().unwrap();
        assert_eq!(greeting(port).unwrap(), "from inside");
        let fetch = json!({ "command": format!("cat < /dev/tcp/127.0.0.1/{port}") });
        has(job(&mut sdk, &session, &model, "bash", fetch), "from inside");

        let wrench = sdk.child.id();
        eventually("the port is Wrench's", || listens(wrench, port));
        job(&mut sdk, &session, &model, "job", json!({ "action": "kill", "id": 1 }));
        eventually("the port is closed", || !listens(wrench, port));
    }
}

#[test]
fn a_port_that_is_taken_or_that_a_command_could_pose_on_is_not_forwarded() {
    // Below the range that the kernel hands out, where no other test and no proxy listens.
    let bind = |port| Some((TcpListener::bind(("127.0.0.1", port)).ok()?, port));
    let (_taken, taken) = (21_000..22_000).find_map(bind).unwrap();
    let (mcp_server, mcp) = (21_000..22_000).find_map(bind).unwrap();
    std::thread::spawn(move || mcp_server.incoming().for_each(drop));
    let model = Model::new([]);
    let world = World::with(&model);
    world.write("server.py", SERVER);
    world.config(&format!(
        "[sandbox]\nprivate_hosts = ['localhost:22002']\n\
         [mcp.notes]\nurl = 'http://127.0.0.1:{mcp}/mcp'",
    ));
    let mut sdk = Sdk::start(&world, &[]);
    let session = sdk.session();
    let command = format!("/usr/bin/python3 server.py 127.0.0.1 {taken} 11434 {mcp} 22002");
    job(&mut sdk, &session, &model, "job_start", json!({ "command": command }));
    let reasons = [
        (taken, "it is in use there"),
        (11434, "the provider `ollama`"),
        (mcp, "the MCP server `notes`"),
        (22002, "a service that [sandbox] names"),
    ];
    for (port, reason) in reasons {
        has(notice(&mut sdk, &format!("port {port} is open only inside")), reason);
        assert!(!listens(sdk.child.id(), port));
    }
    let output = job(&mut sdk, &session, &model, "job", json!({ "action": "output", "id": 1 }));
    reasons.iter().for_each(|(_, reason)| has(&output, reason));
}
