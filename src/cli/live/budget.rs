//! The most that the conversation may use. A request is sent only if the worst that it can do still fits.

use super::subject::Subject;
use crate::{
    kernel::{Result, bail},
    model::{Request, Settings},
    session::{Shed, Usage},
};

const MAX_REQUESTS: u64 = 16;
const MAX_INPUT: u64 = 80_000;
const MAX_OUTPUT: u64 = 20_000;
/// Anthropic's smallest budget for thinking is 1,024 tokens, and the answer comes on top.
const MAX_REPLY: u64 = 2048;
/// What a request may hold that its estimate lacks: the server's own prompt for tools, and an image's tiles.
const UNSEEN_INPUT: u64 = 2000;
const LIMIT_FIELDS: [&str; 3] = ["max_tokens", "max_completion_tokens", "max_output_tokens"];

#[derive(Clone, Copy, Default)]
struct Tokens {
    input: u64,
    output: u64,
}

pub struct Budget {
    reply_limit: u64,
    requests: u64,
    /// A request that gets no reply counts at its worst, since it may be billed all the same.
    spent: Tokens,
    /// What was spent before the latest request.
    settled: Tokens,
}

impl Budget {
    pub fn new(subject: &Subject) -> Result<Self> {
        let settings = &subject.model.settings;
        if let Some(field) = limit_fields(settings).find(|field| settings.body.contains_key(*field))
        {
            bail!(
                Invalid,
                "`body.{field}` in this model's settings overrides the output limit, so the cost has no \
                 bound; set `max_tokens` in its place"
            );
        }
        let limits = [settings.max_tokens, settings.output_limit].into_iter().flatten();
        let reply_limit = limits.fold(MAX_REPLY, u64::min);
        Ok(Self { reply_limit, requests: 0, spent: Tokens::default(), settled: Tokens::default() })
    }

    pub fn reply_limit(&self) -> u64 {
        self.reply_limit
    }

    pub fn requests(&self) -> u64 {
        self.requests
    }

    pub fn statement(&self, subject: &Subject) -> String {
        let content = "They hold made-up text and one picture, and nothing of yours.";
        if subject.provider.url.is_none() {
            return format!(
                "This makes at most {MAX_REQUESTS} requests. {content}\n\
                 A plugin answers for this model, so Wrench cannot limit the replies or their cost."
            );
        }
        let cost = match subject.model.settings.price {
            Some(price) => {
                let fresh = Usage { input: MAX_INPUT, output: MAX_OUTPUT, ..Usage::default() };
                let written = Usage { cache_write: MAX_INPUT, ..fresh };
                let cents = (price.of(&fresh).max(price.of(&written)) * 100.0).ceil();
                format!("That costs at most ${:.2}.", cents / 100.0)
            }
            None => "This model's price is unknown, so its cost is too.".to_owned(),
        };
        format!(
            "This sends at most {MAX_REQUESTS} requests. {content}\n\
             In all, they take at most {MAX_INPUT} tokens in and {MAX_OUTPUT} out. {cost}"
        )
    }

    /// Counts the request, or returns false if it might not fit.
    pub fn admit(&mut self, request: &Request) -> bool {
        let is_shed =
            |field: &str| request.sheds.contains(&Shed::Parameter { path: field.to_owned() });
        if limit_fields(&request.model.settings).any(is_shed) {
            return false;
        }
        let worst_input = request.size.saturating_mul(2).saturating_add(UNSEEN_INPUT);
        let input = self.spent.input.saturating_add(worst_input);
        let output = self.spent.output.saturating_add(self.reply_limit);
        if self.requests == MAX_REQUESTS || input > MAX_INPUT || output > MAX_OUTPUT {
            return false;
        }
        self.requests += 1;
        self.settled = self.spent;
        self.spent = Tokens { input, output };
        true
    }

    /// The latest request was turned away, which is not billed.
    pub fn refund(&mut self) {
        self.spent = self.settled;
    }

    /// The latest request was answered. It goes on counting at its worst unless the server gives counts.
    pub fn settle(&mut self, usage: &Usage) {
        if usage.input == 0 {
            return;
        }
        self.spent = Tokens {
            input: self.settled.input.saturating_add(usage.input),
            output: self.settled.output.saturating_add(usage.output),
        };
    }
}

fn limit_fields(settings: &Settings) -> impl Iterator<Item = &str> {
    LIMIT_FIELDS.into_iter().chain(settings.max_tokens_field.as_deref())
}
