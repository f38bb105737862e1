//! HTML, to and from Markdown.

use std::rc::Rc;

use pulldown_cmark::{CodeBlockKind, Event, LinkType, Options, Parser, Tag, TagEnd};

use crate::{
    host::{Methods, methods},
    kernel::{Result, bail, error},
};

pub const METHODS: Methods<()> = methods!(now: to_markdown, from_markdown, escape);

const MAX_BYTES: usize = 2 << 20;
const MAX_DEPTH: isize = 2000;
/// The converter recurses once for each level of nesting, and a page can have one for every three bytes.
const STACK: usize = 1 << 30;
/// Tags whose end is often left out, and which so say nothing about depth.
const UNCLOSED: [&str; 16] = [
    "br", "hr", "img", "input", "link", "meta", "source", "wbr", "p", "li", "td", "th", "tr", "dd",
    "dt", "option",
];

/// Roughly how deep the page is nested. Parsing takes time in the square of that.
fn depth(html: &str) -> isize {
    let step = |tag: &str| {
        let name = tag
            .trim_start_matches('/')
            .split(|it: char| !it.is_ascii_alphanumeric())
            .next()
            .unwrap_or_default();
        let is_closed = tag.split_once('>').is_none_or(|(inside, _)| inside.ends_with('/'));
        match name.is_empty()
            || is_closed
            || UNCLOSED.iter().any(|it| it.eq_ignore_ascii_case(name))
        {
            true => 0,
            false => 1 - 2 * isize::from(tag.starts_with('/')),
        }
    };
    html.split('<')
        .skip(1)
        .map(step)
        .fold((0, 0), |(now, most), step| ((now + step).max(0), most.max(now + step)))
        .1
}

fn to_markdown(_: &Rc<()>, (html,): (String,)) -> Result<String> {
    if html.len() > MAX_BYTES || depth(&html) > MAX_DEPTH {
        bail!(Limit, "a page is at most 2 MB, and nested at most {MAX_DEPTH} deep");
    }
    let convert = move || {
        htmd::HtmlToMarkdown::builder()
            .skip_tags(vec!["script", "style", "noscript", "svg", "head"])
            .build()
            .convert(html.as_str())
    };
    let converted = std::thread::Builder::new()
        .stack_size(STACK)
        .spawn(convert)
        .ok()
        .and_then(|thread| thread.join().ok()?.ok());
    converted.ok_or_else(|| error!(Failed, "this page cannot be converted"))
}

fn escape(_: &Rc<()>, (text,): (String,)) -> Result<String> {
    let mut escaped = String::new();
    pulldown_cmark_escape::escape_html(&mut escaped, &text).ok();
    Ok(escaped)
}

fn from_markdown(_: &Rc<()>, (markdown,): (String,)) -> Result<String> {
    if markdown.len() > MAX_BYTES {
        bail!(Limit, "at most 2 MB of Markdown can be converted at once");
    }
    Ok(rendered(&markdown))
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
