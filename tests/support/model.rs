//! A scripted HTTP server on loopback. It refuses the requests that real providers refuse.

use std::{
    collections::VecDeque,
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex},
};

use super::{Value, json, strict};

#[derive(Clone)]
pub struct Request {
    pub head: String,
    pub body: Value,
}

pub enum Reply {
    /// A status, more header lines, and a body that is sent in these pieces.
    Http(u16, String, Vec<Vec<u8>>),
    /// Sends this much of a stream, and then nothing until the client goes.
    Stall(String),
    /// Sends these bytes, which need not be HTTP, and hangs up.
    Raw(Vec<u8>),
    Made(Box<dyn FnOnce(&Value) -> Reply + Send>),
}

pub fn events(events: &[Value]) -> String {
    events.iter().map(|event| format!("data: {event}\n\n")).collect()
}

pub fn stream(body: impl Into<Vec<u8>>) -> Reply {
    Reply::Http(200, "content-type: text/event-stream\r\n".into(), vec![body.into()])
}

pub fn status(code: u16, body: impl ToString) -> Reply {
    Reply::Http(
        code,
        "retry-after: 0\r\nx-request-id: req-7\r\n".into(),
        vec![body.to_string().into()],
    )
}

pub fn delta(delta: Value) -> Value {
    json!({ "choices": [{ "index": 0, "delta": delta, "finish_reason": null }] })
}

/// A chat stream of these deltas, properly ended.
pub fn chat(deltas: &[Value], finish: &str) -> Reply {
    let end = json!({ "choices": [{ "delta": {}, "finish_reason": finish }] });
    stream(
        events(&deltas.iter().cloned().map(delta).chain([end]).collect::<Vec<_>>())
            + "data: [DONE]\n\n",
    )
}

pub fn say(text: &str) -> Reply {
    chat(&[json!({ "content": text })], "stop")
}

pub fn calls(calls: &[(&str, Value)]) -> Reply {
    let one = |(index, (name, args)): (usize, &(&str, Value))| {
        json!({
            "tool_calls": [{ "index": index, "id": format!("call_{index}"), "function": { "name": name, "arguments": args.to_string() } }],
        })
    };
    chat(&calls.iter().enumerate().map(one).collect::<Vec<_>>(), "tool_calls")
}

pub fn call(name: &str, args: Value) -> Reply {
    calls(&[(name, args)])
}

pub fn bash(line: &str) -> Reply {
    call("bash", json!({ "command": line }))
}

pub fn made(make: impl FnOnce(&Value) -> Reply + Send + 'static) -> Reply {
    Reply::Made(Box::new(make))
}

type Standing = Box<dyn FnMut(&Value) -> Reply + Send>;

#[derive(Default)]
struct State {
    replies: VecDeque<Reply>,
    requests: Vec<Request>,
    standing: Option<Standing>,
}

pub struct Model {
    pub url: String,
    pub port: u16,
    state: Arc<Mutex<State>>,
}

impl Model {
    pub fn new(replies: impl IntoIterator<Item = Reply>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let model =
            Self { url: format!("http://127.0.0.1:{port}/v1"), port, state: Arc::default() };
        model.add(replies);
        let state = model.state.clone();
        std::thread::spawn(move || {
            for (connection, state) in listener.incoming().flatten().zip(std::iter::repeat(state)) {
                std::thread::spawn(move || serve(connection, &state));
            }
        });
        model
    }

    /// Answers with `standing` whenever its script is empty, and keeps no requests.
    pub fn answering(standing: impl FnMut(&Value) -> Reply + Send + 'static) -> Self {
        let model = Self::new([]);
        model.state.lock().unwrap().standing = Some(Box::new(standing));
        model
    }

    pub fn add(&self, replies: impl IntoIterator<Item = Reply>) {
        self.state.lock().unwrap().replies.extend(replies);
    }

    pub fn is_spent(&self) -> bool {
        self.state.lock().unwrap().replies.is_empty()
    }

    pub fn requests(&self) -> Vec<Request> {
        self.state.lock().unwrap().requests.clone()
    }

    pub fn count(&self) -> usize {
        self.state.lock().unwrap().requests.len()
    }

    #[track_caller]
    pub fn body(&self, index: usize) -> Value {
        self.requests()[index].body.clone()
    }

    pub fn messages(&self) -> Vec<Value> {
        self.body(self.count() - 1)["messages"].as_array().unwrap().clone()
    }

    /// The tool results in the last request.
    pub fn results(&self) -> Vec<String> {
        self.messages()
            .iter()
            .filter(|it| it["role"] == "tool")
            .map(|it| it["content"].as_str().unwrap().to_owned())
            .collect()
    }

    pub fn tools(&self, index: usize) -> Vec<String> {
        self.body(index)["tools"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["function"]["name"].as_str().unwrap().to_owned())
            .collect()
    }
}

fn serve(mut connection: TcpStream, state: &Mutex<State>) -> std::io::Result<()> {
    connection.set_nodelay(true)?;
    let mut reader = BufReader::new(connection.try_clone()?);
    let head: Vec<String> =
        (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let head = head.join("\n");
    let length = head
        .lines()
        .find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body)?;
    if head.is_empty() {
        return Ok(());
    }
    let request = Request { head, body: serde_json::from_slice(&body).unwrap_or_default() };

    let mut reply = {
        let mut state = state.lock().unwrap();
        let State { replies, requests, standing } = &mut *state;
        requests.extend(standing.is_none().then(|| request.clone()));
        let next = strict::check(&request).and_then(|()| {
            let next = replies.pop_front().or_else(|| Some(standing.as_mut()?(&request.body)));
            next.ok_or("the script has ended".to_owned())
        });
        next.unwrap_or_else(|message| status(400, json!({ "error": { "message": message } })))
    };
    loop {
        match reply {
            Reply::Made(make) => reply = make(&request.body),
            Reply::Raw(bytes) => return connection.write_all(&bytes),
            Reply::Stall(start) => {
                write!(connection, "HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n{start}")?;
                return reader.read_to_end(&mut body).map(drop);
            }
            Reply::Http(code, headers, pieces) => {
                write!(
                    connection,
                    "HTTP/1.1 {code} X\r\nconnection: close\r\ntransfer-encoding: chunked\r\n{headers}\r\n"
                )?;
                for piece in pieces.iter().filter(|piece| !piece.is_empty()) {
                    connection.write_all(
                        &[format!("{:x}\r\n", piece.len()).as_bytes(), piece, b"\r\n"].concat(),
                    )?;
                }
                return connection.write_all(b"0\r\n\r\n");
            }
        }
    }
}
