//! JSON, TOML, hashes and encodings.

use std::{collections::HashMap, rc::Rc};

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;

use crate::{
    host::{Methods, methods},
    kernel::{Json, Result, Value, bail, error, text},
    script::{JsonText, charge, linear},
};

pub const HASH: Methods<()> = methods!(now: sha256, keccak256);
pub const ENCODING: Methods<()> = methods!(now: base64, from_base64, hex, from_hex, url);

fn parsable(source: &str) -> Result<&str> {
    if source.len() > 16 << 20 {
        bail!(Limit, "at most 16 MB can be decoded at once");
    }
    Ok(text::without_bom(source))
}

/// For a format that indents each line, or repeats the keys above each table: the text can be far larger
/// than the value.
pub(super) fn write_nested<T: Send + 'static>(json: Json, write: fn(&Json) -> T) -> Result<T> {
    let bytes = nested_size(&json, 0, 0);
    let _charge = charge(bytes)?;
    linear(bytes, move || write(&json))
}

fn nested_size(json: &Json, indent: usize, path: usize) -> usize {
    match json {
        Json::String(text) => text.len() + indent * text.split('\n').count(),
        Json::Array(items) => {
            let inner = items.iter().map(|item| nested_size(item, indent + 2, path));
            inner.fold(indent, usize::saturating_add)
        }
        Json::Object(fields) => {
            let inner = fields
                .iter()
                .map(|(key, value)| key.len() + nested_size(value, indent + 2, path + key.len()));
            inner.fold(indent + path, usize::saturating_add)
        }
        _ => indent,
    }
}

pub mod json {
    use super::*;

    pub const METHODS: Methods<()> = methods!(now: encode, decode);

    #[derive(Default, serde::Deserialize)]
    #[serde(default, deny_unknown_fields)]
    struct Layout {
        indent: bool,
        order: Vec<String>,
    }

    #[derive(Default, serde::Deserialize)]
    #[serde(default, deny_unknown_fields)]
    struct Reading {
        keep_nulls: bool,
    }

    fn encode(_: &Rc<()>, (value, layout): (Value, Option<Layout>)) -> Result<String> {
        let mut json = value.to_json()?;
        let layout = layout.unwrap_or_default();
        if !layout.order.is_empty() {
            // Of a name that is listed twice, the first place counts.
            let places = layout.order.iter().enumerate().rev();
            reorder(&mut json, &places.map(|(place, key)| (key.as_str(), place)).collect());
        }
        if layout.indent {
            return write_nested(json, |json| format!("{json:#}"));
        }
        Ok(json.to_string())
    }

    fn reorder(json: &mut Json, places: &HashMap<&str, usize>) {
        match json {
            Json::Array(items) => items.iter_mut().for_each(|item| reorder(item, places)),
            Json::Object(fields) => {
                let mut sorted: Vec<_> = std::mem::take(fields).into_iter().collect();
                sorted.sort_by_cached_key(|(key, _)| {
                    places.get(key.as_str()).copied().unwrap_or(usize::MAX)
                });
                fields.extend(sorted);
                fields.values_mut().for_each(|value| reorder(value, places));
            }
            _ => {}
        }
    }

    fn decode(_: &Rc<()>, (source, reading): (String, Option<Reading>)) -> Result<Value> {
        let text = parsable(&source)?.to_owned();
        let keep_nulls = reading.unwrap_or_default().keep_nulls;
        Ok(Value::Handle(Rc::new(JsonText { text, keep_nulls })))
    }
}

pub mod toml {
    use super::*;

    /// About what one key or value takes while it is parsed.
    const PART_BYTES: usize = 400;

    pub const METHODS: Methods<()> = methods!(now: encode, decode);

    fn encode(_: &Rc<()>, (value,): (Value,)) -> Result<String> {
        write_nested(value.to_json()?, ::toml::to_string)?
            .map_err(|cause| error!(Invalid, "cannot be written as TOML: {cause}"))
    }

    fn decode(_: &Rc<()>, (source,): (String,)) -> Result<Value> {
        let source = parsable(&source)?.to_owned();
        // The parser's tree is built outside the VM.
        let parts = source.bytes().filter(|it| b"=,.[{".contains(it)).count();
        let _charge = charge(parts * PART_BYTES)?;
        let parsed = linear(source.len(), move || source.parse::<::toml::Table>())?;
        let table = parsed.map_err(|cause| error!(Invalid, "{cause}"))?;
        Ok(Value::from_toml(table.into()))
    }
}

fn sha256(_: &Rc<()>, (data,): (Bytes,)) -> Result<String> {
    linear(data.len(), move || text::sha256(&data))
}

fn keccak256(_: &Rc<()>, (data,): (Bytes,)) -> Result<String> {
    linear(data.len(), || hex::encode(<sha3::Keccak256 as sha3::Digest>::digest(data)))
}

fn hex(_: &Rc<()>, (data,): (Bytes,)) -> Result<String> {
    linear(data.len(), || hex::encode(data))
}

fn from_hex(_: &Rc<()>, (encoded,): (Bytes,)) -> Result<Vec<u8>> {
    linear(encoded.len(), || hex::decode(encoded))?
        .map_err(|cause| error!(Invalid, "not hexadecimal: {cause}"))
}

fn base64(_: &Rc<()>, (data,): (Bytes,)) -> Result<String> {
    Ok(BASE64_STANDARD.encode(data))
}

fn from_base64(_: &Rc<()>, (encoded,): (String,)) -> Result<Vec<u8>> {
    BASE64_STANDARD.decode(encoded.trim()).map_err(|cause| error!(Invalid, "not base64: {cause}"))
}

fn url(_: &Rc<()>, (data,): (Bytes,)) -> Result<String> {
    let _charge = charge(data.len() * 3)?;
    linear(data.len(), move || {
        url::form_urlencoded::byte_serialize(&data).collect::<String>().replace('+', "%20")
    })
}
