//! A client of `--profile sdk`.

use std::{
    io::{BufRead, BufReader, Write},
    process::{Child, Stdio},
    sync::mpsc::{Receiver, channel},
    time::Duration,
};

use super::{Scratch, Value, World, json};

pub struct Sdk {
    pub child: Child,
    /// Messages that have come, and that nothing has waited for yet.
    pub unread: Vec<Value>,
    messages: Receiver<Value>,
    sent: u64,
    _scratch: Scratch,
}

impl Sdk {
    pub fn start(world: &World, flags: &[&str]) -> Self {
        let mut command = world.command(&[&["--profile", "sdk"], flags].concat());
        let mut child = command.stdin(Stdio::piped()).stderr(Stdio::inherit()).spawn().unwrap();
        let ((sender, messages), output) =
            (channel(), BufReader::new(child.stdout.take().unwrap()));
        std::thread::spawn(move || {
            output
                .lines()
                .try_for_each(|line| sender.send(serde_json::from_str(&line.unwrap()).unwrap()))
        });
        Self { child, unread: Vec::new(), messages, sent: 0, _scratch: world.scratch.clone() }
    }

    pub fn write(&mut self, line: impl AsRef<[u8]>) {
        self.child.stdin.as_mut().unwrap().write_all(&[line.as_ref(), b"\n"].concat()).unwrap();
    }

    /// Returns the request's id.
    pub fn send(&mut self, method: &str, params: Value) -> u64 {
        self.sent += 1;
        self.write(
            json!({ "jsonrpc": "2.0", "id": self.sent, "method": method, "params": params })
                .to_string(),
        );
        self.sent
    }

    #[track_caller]
    pub fn wait(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        if let Some(position) = self.unread.iter().position(&wanted) {
            return self.unread.remove(position);
        }
        loop {
            match self.messages.recv_timeout(Duration::from_secs(60)) {
                Ok(message) if wanted(&message) => return message,
                Ok(message) => self.unread.push(message),
                Err(cause) => panic!("{cause}; the last message was {:?}", self.unread.last()),
            }
        }
    }

    #[track_caller]
    pub fn result(&mut self, id: u64) -> Value {
        let response = self.wait(|it| it["id"] == id);
        response.get("result").unwrap_or_else(|| panic!("{response}")).clone()
    }

    #[track_caller]
    pub fn call(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        self.result(id)
    }

    #[track_caller]
    pub fn refusal(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        self.wait(|it| it["id"] == id)["error"].take()
    }

    /// The parameters of the next notification of that kind.
    #[track_caller]
    pub fn hear(&mut self, method: &str) -> Value {
        self.wait(|it| it["method"] == method)["params"].take()
    }

    #[track_caller]
    pub fn event(&mut self, kind: &str) -> Value {
        self.wait(|it| it["params"]["type"] == kind)["params"].take()
    }

    pub fn session(&mut self) -> Value {
        self.call("session/new", json!({}))["session"].take()
    }

    pub fn prompt(&mut self, session: &Value, text: &str) -> u64 {
        self.send("session/prompt", json!({ "session": session, "text": text }))
    }

    #[track_caller]
    pub fn turn(&mut self, session: &Value, text: &str) -> Value {
        let id = self.prompt(session, text);
        self.result(id)
    }

    /// Closes its stdin, after which Wrench has to end by itself, and well.
    #[track_caller]
    pub fn leave(mut self) {
        self.child.stdin.take();
        assert_eq!(self.child.wait().unwrap().code(), Some(0));
    }
}

impl Drop for Sdk {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}
