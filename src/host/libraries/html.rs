//! HTML, to and from Markdown.

use std::rc::Rc;

use pulldown_cmark::{CodeBlockKind, Event, LinkType, Options, Parser, Tag, TagEnd};

use super::html_converter;
use crate::{
    host::{Methods, methods},
    kernel::{Result, bail},
    script::{charge, linear, offload},
};

pub const METHODS: Methods<()> = methods!(now: to_markdown, from_markdown, escape);

const MAX_BYTES: usize = 2 << 20;
const MAX_DEPTH: isize = 2000;
/// Each level indents all that is inside it again.
const MAX_INDENTS: isize = 100;
const INDENTING: [&str; 3] = ["ul", "ol", "blockquote"];
/// Tags whose end is often left out, and which so say nothing about depth.
const UNCLOSED: [&str; 16] = [
    "br", "hr", "img", "input", "link", "meta", "source", "wbr", "p", "li", "td", "th", "tr", "dd",
    "dt", "option",
];

fn is_one_of(tag: &str, names: &[&str]) -> bool {
    names.iter().any(|name| name.eq_ignore_ascii_case(tag))
}

/// Roughly how deep the tags that `counts` are nested. It spares a hopeless page the wait for a limit.
fn depth(html: &str, counts: impl Fn(&str) -> bool) -> isize {
    let mut depth = 0;
    let mut deepest = 0;
    for tag in html.split('<').skip(1) {
        let mut words = tag.trim_start_matches('/').split(|it: char| !it.is_ascii_alphanumeric());
        let name = words.next().unwrap_or_default();
        let is_closed = tag.split_once('>').is_none_or(|(inside, _)| inside.ends_with('/'));
        if name.is_empty() || is_closed || is_one_of(name, &UNCLOSED) || !counts(name) {
            continue;
        }
        depth = if tag.starts_with('/') { (depth - 1).max(0) } else { depth + 1 };
        deepest = deepest.max(depth);
    }
    deepest
}

fn to_markdown(_: &Rc<()>, (html,): (String,)) -> Result<String> {
    offload(move |_| {
        if html.len() > MAX_BYTES || depth(&html, |_| true) > MAX_DEPTH {
            bail!(Limit, "a page is at most 2 MB, and nested at most {MAX_DEPTH} deep");
        }
        if depth(&html, |tag| is_one_of(tag, &INDENTING)) > MAX_INDENTS {
            bail!(Limit, "the lists and quotes of a page are nested at most {MAX_INDENTS} deep");
        }
        html_converter::convert(&html)
    })
}

fn escape(_: &Rc<()>, (text,): (String,)) -> Result<String> {
    let _charge = charge(text.len() * "&quot;".len())?;
    linear(text.len(), move || {
        let mut escaped = String::new();
        pulldown_cmark_escape::escape_html(&mut escaped, &text).ok();
        escaped
    })
}

fn from_markdown(_: &Rc<()>, (markdown,): (String,)) -> Result<String> {
    if markdown.len() > MAX_BYTES {
        bail!(Limit, "at most 2 MB of Markdown can be converted at once");
    }
    linear(markdown.len() * 16, move || rendered(&markdown))
}

/// HTML in which all markup is the renderer's own, and which loads nothing.
pub fn rendered(markdown: &str) -> String {
    let is_safe = |url: &str| {
        url::Url::parse(url).is_ok_and(|it| ["http", "https", "mailto"].contains(&it.scheme()))
    };
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH;
    let mut kept_links = Vec::new();
    let events = Parser::new_ext(markdown, options).filter_map(|event| match event {
        Event::Html(text) | Event::InlineHtml(text) => Some(Event::Text(text)),
        Event::Start(Tag::HtmlBlock) => Some(Event::Start(Tag::CodeBlock(CodeBlockKind::Indented))),
        Event::End(TagEnd::HtmlBlock) => Some(Event::End(TagEnd::CodeBlock)),
        Event::Start(
            Tag::Link { link_type, dest_url, title, id }
            | Tag::Image { link_type, dest_url, title, id },
        ) => {
            let is_kept = link_type == LinkType::Email || is_safe(&dest_url);
            kept_links.push(is_kept);
            is_kept.then_some(Event::Start(Tag::Link { link_type, dest_url, title, id }))
        }
        Event::End(TagEnd::Link | TagEnd::Image) => {
            kept_links.pop()?.then_some(Event::End(TagEnd::Link))
        }
        // Alignment would be written as inline styles, which the content security policy refuses.
        Event::Start(Tag::Table(columns)) => {
            Some(Event::Start(Tag::Table(vec![pulldown_cmark::Alignment::None; columns.len()])))
        }
        other => Some(other),
    });
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events);
    html
}
