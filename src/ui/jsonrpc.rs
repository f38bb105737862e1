//! The envelopes of JSON-RPC 2.0.

use serde::Serialize;
use serde_json::json;

use crate::kernel::{Error, Json, Kind};

const NO_JSON: i32 = -32700;
pub const NO_REQUEST: i32 = -32600;
pub const NO_METHOD: i32 = -32601;
pub const BAD_PARAMETERS: i32 = -32602;
const FAILED: i32 = -32000;

pub struct Request {
    /// None for a notification, which gets no answer.
    pub id: Option<Json>,
    pub method: String,
    pub params: Json,
}

pub struct Fault {
    pub code: i32,
    pub error: Error,
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self { code: FAILED, error }
    }
}

impl Request {
    /// The error is the whole message to send back.
    pub fn parse(text: &[u8]) -> Result<Self, String> {
        let mut message: Json = serde_json::from_slice(text)
            .map_err(|cause| refusal(NO_JSON, &format!("not JSON: {cause}")))?;
        let id = message.get("id").cloned();
        let is_sound = message["jsonrpc"] == "2.0"
            && !id.as_ref().is_some_and(|id| id.is_object() || id.is_array());
        let Some(method) = message["method"].as_str().filter(|_| is_sound).map(str::to_owned)
        else {
            let error = Error::new(
                Kind::Invalid,
                "send one object with jsonrpc \"2.0\", a method and an id",
            );
            return Err(response(id.unwrap_or_default(), Err(Fault { code: NO_REQUEST, error })));
        };
        let params =
            Some(message["params"].take()).filter(|it| !it.is_null()).unwrap_or_else(|| json!({}));
        Ok(Self { id, method, params })
    }
}

pub fn response(id: Json, outcome: Result<Json, Fault>) -> String {
    let (key, value) = match outcome {
        Ok(result) => ("result", result),
        Err(Fault { code, error }) => {
            let data = json!({ "kind": error.kind.name() });
            let message = error.plain();
            ("error", json!({ "code": code, "message": message, "data": data }))
        }
    };
    json!({ "jsonrpc": "2.0", "id": id, key: value }).to_string()
}

/// For a message whose id is not known.
pub fn refusal(code: i32, why: &str) -> String {
    response(Json::Null, Err(Fault { code, error: Error::new(Kind::Invalid, why) }))
}

pub fn notification(method: &str, params: &impl Serialize) -> String {
    #[derive(Serialize)]
    struct Notification<'a, T> {
        jsonrpc: &'a str,
        method: &'a str,
        params: T,
    }
    serde_json::to_string(&Notification { jsonrpc: "2.0", method, params }).unwrap_or_default()
}
