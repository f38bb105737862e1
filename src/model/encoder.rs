//! The parts of encoding a request that the three protocols share.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use bytes::Bytes;
use serde_json::json;

use super::{Protocol, Request, Settings, body::run_of, call_tool, schema};
use crate::{
    kernel::{Json, text},
    session::{Amendment, Image, Item, Message, Shed, ToolCall, ToolResult, ToolSchema},
};

const UNSEEN_IMAGE: &str = "[an image, which this model cannot see]";

/// One thing in history, in the order of the request.
pub enum Entry<'a> {
    /// With its wire form, as a run.
    Message(&'a Item, Bytes),
    Amendment(&'a Amendment),
}

/// What encoding a message needs to know of the reply that it is, or answers.
#[derive(Clone, Copy, Default)]
pub struct ReplyContext {
    seq: u64,
    part: usize,
    /// Another model wrote it, so its ids mean nothing here.
    pub is_foreign: bool,
    /// Its reasoning and signatures go back to the server.
    pub keeps_reasoning: bool,
    /// This model has sent `reasoning_content`, here or before.
    pub has_reasoned: bool,
}

impl ReplyContext {
    pub fn call_id(self, id: &str) -> String {
        if !self.is_foreign {
            return id.to_owned();
        }
        let hash = text::sha256(format!("{}/{id}", self.part).as_bytes());
        format!("call_{}_{}", self.seq, text::head(&hash, 12))
    }
}

/// A call as it is sent back.
pub struct WireCall<'a> {
    pub id: String,
    pub name: &'a str,
    pub arguments: &'a str,
}

pub struct Encoder<'a> {
    pub request: &'a Request,
    protocol: Protocol,
    /// A hash of all that the wire form of a message or a tool depends on.
    variant: u64,
}

impl<'a> Encoder<'a> {
    pub fn new(request: &'a Request, protocol: Protocol) -> Self {
        let Settings { images, always_reasoning, drop_keywords, inline_tools, .. } =
            &request.model.settings;
        let settings = (images, always_reasoning, drop_keywords, inline_tools);
        let inputs = (
            protocol,
            &request.model.id,
            settings,
            &request.sheds,
            request.preamble.tools.extensible,
        );
        Self {
            request,
            protocol,
            variant: BuildHasherDefault::<DefaultHasher>::new().hash_one(inputs),
        }
    }

    pub fn has_inline_tools(&self) -> bool {
        self.request.has_inline_tools(self.protocol)
    }

    fn lists_call_tool(&self) -> bool {
        self.request.preamble.tools.extensible && !self.has_inline_tools()
    }

    /// `fields` with the configured extras, less nulls and what the server has refused.
    pub fn head(&self, mut fields: Json) -> Json {
        let Some(head) = fields.as_object_mut() else { return fields };
        head.extend(self.request.model.settings.body.clone());
        for shed in &self.request.sheds {
            let Shed::Parameter { path } = shed else { continue };
            match path.split_once('.') {
                None => drop(head.shift_remove(path)),
                Some((outer, inner)) => {
                    if let Some(Json::Object(nested)) = head.get_mut(outer) {
                        nested.shift_remove(inner);
                    }
                }
            }
        }
        head.retain(|_, value| !value.is_null() && *value != json!({}));
        fields
    }

    /// A tool's schema, in a form that this server takes.
    pub fn schema(&self, tool: &ToolSchema) -> Json {
        let mut dropped = self.request.model.settings.drop_keywords.clone();
        for shed in &self.request.sheds {
            if let Shed::SchemaKeyword { name } = shed {
                dropped.push(name.clone());
            }
        }
        let portable = schema::portable(&tool.parameters, &dropped);
        if self.request.has_shed(&Shed::SchemaDetail) { schema::plain(&portable) } else { portable }
    }

    /// The tools of the prefix, as a run.
    pub fn tools(&self, shape: impl Fn(&ToolSchema) -> Json) -> Bytes {
        let list = &self.request.preamble.tools;
        list.encoded.get(self.variant, || {
            let call_tool = self.lists_call_tool().then(call_tool::schema);
            run_of(list.schemas.iter().chain(&call_tool).map(shape).collect())
        })
    }

    /// Each image of a message in the protocol's form, or a note where it is not sent.
    pub fn images(
        &self,
        item: &Item,
        shape: impl Fn(&Image) -> Json,
        note: impl Fn(&str) -> Json,
    ) -> Vec<Json> {
        let is_sent = self.request.sends_images(item.seq);
        let encode = |image: &Image| if is_sent { shape(image) } else { note(UNSEEN_IMAGE) };
        item.message.images().iter().map(encode).collect()
    }

    pub fn call<'c>(&self, call: &'c ToolCall, reply: ReplyContext) -> WireCall<'c> {
        let id = reply.call_id(&call.id);
        match call.wrapper.as_deref().filter(|_| self.lists_call_tool()) {
            Some(arguments) => WireCall { id, name: call_tool::NAME, arguments },
            None => WireCall { id, name: &call.name, arguments: call.wire_arguments() },
        }
    }

    /// History and its amendments. Each message is encoded once, and then remembered.
    pub fn entries(&self, encode: impl Fn(&Item, ReplyContext) -> Vec<Json>) -> Vec<Entry<'a>> {
        let request = self.request;
        let mut amendments = request.preamble.amendments.iter().peekable();
        let mut reply = ReplyContext::default();
        let mut entries = Vec::with_capacity(request.history.len());
        for (position, item) in request.history.iter().enumerate() {
            // Nothing may stand between a call and its result, even where the log is damaged.
            while !matches!(item.message, Message::Tool(_))
                && let Some(placed) = amendments.next_if(|placed| placed.position <= position)
            {
                entries.push(Entry::Amendment(&placed.amendment));
            }
            reply = self.context_of(item, reply);
            let run = item.encoded.get(self.variant, || run_of(encode(item, reply)));
            entries.push(Entry::Message(item, run));
        }
        entries.extend(amendments.map(|placed| Entry::Amendment(&placed.amendment)));
        entries
    }

    fn context_of(&self, item: &Item, previous: ReplyContext) -> ReplyContext {
        let Message::Assistant(reply) = &item.message else { return previous };
        let is_foreign = reply.model != self.request.model.id;
        let has_field =
            reply.opaque.as_ref().is_some_and(|opaque| opaque["field"] == "reasoning_content");
        ReplyContext {
            seq: item.seq,
            part: item.part,
            is_foreign,
            keeps_reasoning: !is_foreign && self.request.sends_reasoning(item.seq),
            has_reasoned: previous.has_reasoned || has_field && !is_foreign,
        }
    }
}

pub fn result_text(result: &ToolResult) -> &str {
    if result.text.trim().is_empty() { "(no output)" } else { &result.text }
}

pub fn data_url(image: &Image) -> String {
    format!("data:{};base64,{}", image.media_type, image.data)
}
