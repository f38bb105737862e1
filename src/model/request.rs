//! One request, and the parts of encoding it that the protocols share.

use std::{
    convert::Infallible,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    rc::Rc,
};

use bytes::Bytes;
use futures_util::stream;
use http_body_util::StreamBody;
use hyper::body::Frame;
use serde_json::json;

use super::{Model, Settings, schema};
use crate::{
    kernel::{Json, text},
    session::{Assistant, Image, Item, Message, Offer, Parameters, ToolResult, ToolSchema},
};

pub struct Request {
    pub model: Model,
    pub parameters: Parameters,
    pub session: String,
    pub system: String,
    pub tools: Rc<Offer>,
    pub history: Vec<Rc<Item>>,
    /// About how many tokens all that is.
    pub size: u64,
}

/// What encoding a message needs to know of the reply that it is, or answers.
#[derive(Clone, Copy, Default)]
pub(super) struct Turn {
    seq: u64,
    /// Another model wrote it, so its ids and reasoning mean nothing here.
    pub foreign: bool,
    /// This model has sent `reasoning_content` before.
    pub reasons: bool,
}

impl Turn {
    pub fn call_id(self, id: &str) -> String {
        match self.foreign {
            true => format!("call_{}_{}", self.seq, text::head(&text::sha256(id.as_bytes()), 12)),
            false => id.to_owned(),
        }
    }
}

impl Request {
    pub(super) fn effort(&self) -> Option<&str> {
        self.parameters.effort.as_deref().or(self.model.settings.effort.as_deref())
    }

    /// Some servers count the output limit against the window.
    pub(super) fn max_tokens(&self) -> Option<u64> {
        let room = self.model.settings.window().saturating_sub(self.size.saturating_add(self.size / 20));
        Some(self.parameters.max_tokens.or(self.model.settings.max_tokens)?.min(room.max(1024)))
    }

    /// A hash of all that encoding a message or a tool depends on.
    fn kind(&self, protocol: &str) -> u64 {
        let Settings { images, always_reasoning, drop_keywords, .. } = &self.model.settings;
        BuildHasherDefault::<DefaultHasher>::new().hash_one((
            protocol,
            &self.model.id,
            images,
            always_reasoning,
            drop_keywords,
        ))
    }

    /// The tools as a run of JSON values with commas between.
    pub(super) fn tools(&self, protocol: &str, shape: impl Fn(&ToolSchema, Json) -> Json) -> Bytes {
        let shaped = |tool: &ToolSchema| {
            shape(tool, schema::portable(&tool.parameters, &self.model.settings.drop_keywords))
        };
        self.tools
            .encoded
            .get(self.kind(protocol), || run_of(self.tools.schemas.iter().map(shaped).collect()))
    }

    /// Each image in the protocol's form, or a note where the model takes none.
    pub(super) fn images(
        &self,
        images: &[Image],
        image: impl Fn(&Image) -> Json,
        note: impl Fn(&str) -> Json,
    ) -> Vec<Json> {
        let takes_images = self.model.settings.images != Some(false);
        images
            .iter()
            .map(|it| if takes_images { image(it) } else { note("[an image, which this model cannot see]") })
            .collect()
    }

    /// Each message as a run of JSON values with commas between, encoded once and then remembered.
    pub(super) fn pieces(&self, protocol: &str, encode: impl Fn(&Message, Turn) -> Vec<Json>) -> Vec<Bytes> {
        let (kind, mut turn) = (self.kind(protocol), Turn::default());
        let piece = |item: &Rc<Item>| {
            if let Message::Assistant(Assistant { model, opaque, .. }) = &item.message {
                let foreign = *model != self.model.id;
                let reasons = turn.reasons
                    || !foreign && opaque.as_ref().is_some_and(|it| it["field"] == "reasoning_content");
                turn = Turn { seq: item.seq, foreign, reasons };
            }
            item.encoded.get(kind, || run_of(encode(&item.message, turn)))
        };
        self.history.iter().map(piece).collect()
    }

    /// `head`, less its nulls and with the configured extras, then `tools`, and then `field`: the list of `pieces`.
    pub(super) fn body(&self, mut head: Json, tools: &[u8], field: &str, pieces: Vec<Bytes>) -> Body {
        if let Some(fields) = head.as_object_mut() {
            fields.extend(self.model.settings.body.clone());
            fields.retain(|_, value| !value.is_null());
        }
        let mut opening = head.to_string().into_bytes();
        opening.pop();
        if !tools.is_empty() {
            opening.extend([b",\"tools\":[", tools, b"]"].concat());
        }
        opening.extend(format!(",{}:[", json!(field)).bytes());
        let listed =
            pieces.into_iter().filter(|piece| !piece.is_empty()).flat_map(|piece| [",".into(), piece]);
        Body([opening.into()].into_iter().chain(listed.skip(1)).chain(["]}".into()]).collect())
    }
}

/// A request's bytes in pieces, so that a long history is never held twice.
pub struct Body(Vec<Bytes>);

impl Body {
    pub fn len(&self) -> usize {
        self.0.iter().map(Bytes::len).sum()
    }

    /// Joins the pieces as they are sent, into blocks that are each worth a system call.
    pub fn into_stream(self) -> reqwest::Body {
        const BLOCK: usize = 64 << 10;
        let mut pieces = self.0.into_iter();
        let next = move || {
            let mut block = Vec::with_capacity(2 * BLOCK);
            while block.len() < BLOCK
                && let Some(piece) = pieces.next()
            {
                block.extend_from_slice(&piece);
            }
            (!block.is_empty()).then(|| Ok::<_, Infallible>(Frame::data(Bytes::from(block))))
        };
        reqwest::Body::wrap(StreamBody::new(stream::iter(std::iter::from_fn(next))))
    }
}

pub(super) fn run_of(values: Vec<Json>) -> Bytes {
    let mut list = serde_json::to_vec(&values).unwrap_or_default();
    list.pop();
    list.shrink_to_fit();
    Bytes::from(list).slice(1..)
}

pub(super) fn result_text(result: &ToolResult) -> &str {
    if result.text.trim().is_empty() { "(no output)" } else { &result.text }
}

pub(super) fn data_url(image: &Image) -> String {
    format!("data:{};base64,{}", image.media_type, image.data)
}
