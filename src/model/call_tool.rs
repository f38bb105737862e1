//! `call_tool`: how a model calls a tool that came after its request's list of tools was fixed.
//!
//! It exists only on the wire. A call to it becomes a call to the real tool before anything else sees it.

use serde_json::json;

use crate::{
    kernel::Json,
    session::{ToolCall, ToolSchema},
};

pub const NAME: &str = "call_tool";
pub const USAGE: &str =
    "call_tool takes the `name` of another tool, and its arguments as the object `args`";

pub fn schema() -> ToolSchema {
    ToolSchema {
        name: NAME.to_owned(),
        description: "Call a tool that was added later, and is not in this list.".to_owned(),
        parameters: json!({
            "type": "object",
            "properties": { "name": { "type": "string" }, "args": { "type": "object" } },
            "required": ["name", "args"],
        }),
    }
}

/// Makes a call to `call_tool` the call that it stands for. Leaves alone one that names no tool.
pub fn unwrap(call: &mut ToolCall) {
    let Some(wrapper) = call.args().ok().filter(|_| call.name == NAME) else { return };
    let Some(name) = wrapper["name"].as_str().filter(|name| !name.trim().is_empty()) else {
        return;
    };
    let arguments = match &wrapper["args"] {
        Json::Null => "{}".to_owned(),
        // Servers that know no open objects have their models write text.
        Json::String(text) => text.clone(),
        args => args.to_string(),
    };
    call.name = super::draft::tool_name(name);
    call.wrapper = Some(std::mem::replace(&mut call.arguments, arguments));
}
