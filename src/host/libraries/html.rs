//! Web pages as Markdown.

use std::rc::Rc;

use crate::{
    host::{Methods, methods},
    kernel::{Result, bail, error},
};

pub const METHODS: Methods<()> = methods!(now: to_markdown);

const MAX_BYTES: usize = 2 << 20;
const MAX_DEPTH: isize = 2000;
/// The converter recurses once for each level of nesting, and a page can have one for every three bytes.
const STACK: usize = 1 << 30;
/// Tags whose end is often left out, and which so say nothing about depth.
const UNCLOSED: [&str; 16] = [
    "br", "hr", "img", "input", "link", "meta", "source", "wbr", "p", "li", "td", "th", "tr", "dd", "dt",
    "option",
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
        match name.is_empty() || is_closed || UNCLOSED.iter().any(|it| it.eq_ignore_ascii_case(name)) {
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
