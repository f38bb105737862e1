//! The fold of a log: what the model can see now, and what the last request held.

use std::{
    collections::{HashMap, HashSet},
    rc::Rc,
};

use super::{
    Choices, Encoded, Image, Line, Message, Parameters, PlacedAmendment, Preamble, Record, Shed,
    ToolCall, ToolResult, Usage, User,
    cache::{BreakCause, CacheState},
    preamble::ToolList,
};
use crate::kernel::{Json, Result, bail};

pub struct Item {
    pub seq: u64,
    /// Its place among the messages of one `replace` record.
    pub part: usize,
    pub message: Message,
    pub encoded: Encoded,
}

impl Item {
    pub fn new(seq: u64, part: usize, mut message: Message) -> Rc<Self> {
        // Images are scaled as they are logged, but those of older logs and of `llm.complete` were not.
        if let Message::User(User { images, .. }) | Message::Tool(ToolResult { images, .. }) =
            &mut message
        {
            images.iter_mut().for_each(Image::fit);
        }
        Rc::new(Self { seq, part, message, encoded: Encoded::default() })
    }
}

pub struct PluginRecord {
    pub seq: u64,
    pub plugin: String,
    pub kind: String,
    pub data: Json,
}

#[derive(Default)]
pub struct History {
    pub items: Vec<Rc<Item>>,
    pub records: Vec<PluginRecord>,
    pub choices: Choices,
    pub preamble: Preamble,
    pub parameters: Parameters,
    pub usage: Usage,
    pub cache: CacheState,
    /// A turn has ended in a refusal since the last reply.
    pub is_stuck: bool,
    /// By model.
    sheds: HashMap<String, Vec<Shed>>,
    pub next_seq: u64,
    /// Something before a signed reply has changed since it was signed.
    pub stale_signatures: bool,
    /// The provider's count of the first so many items, with prompt and tools.
    measured: Option<(usize, u64)>,
}

/// The lines that no `rewind` has taken back.
pub fn in_effect(lines: Vec<Line>) -> Vec<Line> {
    use Record::{Amendment, Assistant, Plugin, Replace, Result, Rewind, Unrewind, User};
    let mut kept: Vec<Line> = Vec::with_capacity(lines.len());
    let mut rewound_from = u64::MAX;
    let mut void_from = u64::MAX;
    for line in lines.into_iter().rev() {
        match line.record {
            Rewind { to } if line.seq < void_from => rewound_from = rewound_from.min(to),
            Unrewind { to } if line.seq < void_from => void_from = to,
            User(_) | Assistant(_) | Result(_) | Replace { .. } | Amendment(_) | Plugin { .. }
                if line.seq >= rewound_from.min(void_from) =>
            {
                continue;
            }
            _ => {}
        }
        kept.push(line);
    }
    kept.reverse();
    kept
}

impl History {
    pub fn fold(lines: Vec<Line>) -> Self {
        let mut history = Self::default();
        in_effect(lines).into_iter().for_each(|line| history.apply(line));
        history
    }

    pub fn apply(&mut self, Line { seq, time, record }: Line) {
        self.next_seq = self.next_seq.max(seq.saturating_add(1));
        match record {
            Record::Choices(choices) => self.choices = choices,
            Record::Parameters(parameters) => self.set_parameters(parameters),
            Record::Prompt { text } => {
                self.preamble.prompt = text.into();
                self.prefix_rewritten(BreakCause::Prompt);
            }
            Record::Tools { tools, extensible } => {
                self.preamble.tools =
                    Rc::new(ToolList { schemas: tools, extensible, ..ToolList::default() });
                self.prefix_rewritten(BreakCause::Tools);
            }
            Record::Amendment(amendment) => {
                let placed =
                    PlacedAmendment { position: self.items.len(), amendment: Rc::new(amendment) };
                self.preamble.amendments.push(placed);
            }
            Record::Shed { model, what, .. } => {
                self.sheds.entry(model).or_default().push(what);
                self.cache.blame(BreakCause::Refusal);
            }
            Record::Refusal => self.is_stuck = true,
            Record::Replace { first, last, messages } => self.replace(seq, first, last, messages),
            Record::Usage(usage) => self.usage.add(&usage),
            Record::DropReasoning => self.drop_reasoning(),
            Record::Plugin { plugin, kind, data } => {
                self.records.push(PluginRecord { seq, plugin, kind, data })
            }
            other => {
                if let Some(message) = other.into_message() {
                    self.push(seq, time, message);
                }
            }
        }
    }

    fn set_parameters(&mut self, parameters: Parameters) {
        if parameters.model != self.parameters.model {
            self.cache.changed_from(0, BreakCause::Model);
        } else if parameters.effort != self.parameters.effort {
            self.cache.blame(BreakCause::Effort);
        }
        self.parameters = parameters;
    }

    /// What that model's server has refused in this session.
    pub fn sheds(&self, model: &str) -> Vec<Shed> {
        self.sheds.get(model).cloned().unwrap_or_default()
    }

    /// Keeps each call paired with one result, whatever damage took from the log.
    fn push(&mut self, seq: u64, time: i64, message: Message) {
        let open = open_calls(&self.items);
        match &message {
            Message::Tool(result) if !open.iter().any(|call| call.id == result.id) => return,
            Message::Tool(_) => {}
            _ => {
                let closed = open.iter().enumerate().map(|(part, call)| {
                    Item::new(seq, part + 1, Message::Tool(ToolResult::interrupted(call)))
                });
                self.items.extend(closed);
            }
        }
        if let Message::Assistant(reply) = &message {
            self.usage.add(&reply.usage);
            self.cache.answered(time, self.items.len() + 1, reply.usage);
            self.is_stuck = false;
            let counted = reply.usage.input.saturating_add(reply.usage.output);
            self.measured = (reply.usage.input > 0).then_some((self.items.len() + 1, counted));
        }
        self.items.push(Item::new(seq, 0, with_distinct_calls(message)));
    }

    /// Keeps only the counts and the choices.
    pub fn forget(&mut self) {
        self.items = Vec::new();
        self.records = Vec::new();
        self.preamble = Preamble::default();
        self.measured = None;
    }

    pub fn open_calls(&self) -> Vec<ToolCall> {
        open_calls(&self.items)
    }

    /// The record that would put `messages` in place of `span`.
    pub fn replacement(
        &self,
        span: std::ops::RangeInclusive<usize>,
        messages: Vec<Message>,
    ) -> Result<Record> {
        let Some(old @ [first, ..]) = self.items.get(span.clone()) else {
            bail!(
                Invalid,
                "history has {} messages, and the span must lie within them",
                self.items.len()
            );
        };
        let last = old.last().unwrap_or(first);
        if self.spliced(span, 0, messages.clone()).is_none() {
            bail!(Invalid, "that would part a tool call from its result; take in both, or neither");
        }
        Ok(Record::Replace {
            first: (first.seq, first.part),
            last: (last.seq, last.part),
            messages,
        })
    }

    fn spliced(
        &self,
        span: std::ops::RangeInclusive<usize>,
        seq: u64,
        messages: Vec<Message>,
    ) -> Option<Vec<Rc<Item>>> {
        let messages = messages.into_iter().map(with_distinct_calls);
        let mut items = self.items.clone();
        items.splice(
            span,
            messages.enumerate().map(|(part, message)| Item::new(seq, part, message)),
        );
        let fits = |(at, item): (usize, &Rc<Item>)| match (&item.message, open_calls(&items[..at]))
        {
            (Message::Tool(result), open) => open.iter().any(|call| call.id == result.id),
            (_, open) => open.is_empty(),
        };
        (items.iter().enumerate().all(fits) && open_calls(&items) == self.open_calls())
            .then_some(items)
    }

    /// Where damage took an end of the span, the old messages stay.
    fn replace(
        &mut self,
        seq: u64,
        first: (u64, usize),
        last: (u64, usize),
        messages: Vec<Message>,
    ) {
        let find = |id| self.items.iter().position(|item| (item.seq, item.part) == id);
        let Some((first, last)) = find(first).zip(find(last)).filter(|(first, last)| first <= last)
        else {
            return;
        };
        if let Some(items) = self.spliced(first..=last, seq, messages) {
            self.items = items;
            self.measured = None;
            // What these said is told again, since the next request finds it missing.
            self.preamble.amendments.retain(|placed| placed.position <= first);
            self.cache.changed_from(first, BreakCause::History);
            self.outdate_signatures(first);
        }
    }

    fn prefix_rewritten(&mut self, cause: BreakCause) {
        self.preamble.amendments.clear();
        self.cache.changed_from(0, cause);
        self.outdate_signatures(0);
    }

    /// Notes a change at `position`, which voids the signatures from there on.
    fn outdate_signatures(&mut self, position: usize) {
        self.stale_signatures |= self
            .items
            .iter()
            .skip(position)
            .any(|item| matches!(&item.message, Message::Assistant(it) if it.opaque.is_some()));
    }

    fn drop_reasoning(&mut self) {
        self.stale_signatures = false;
        for (position, item) in self.items.iter_mut().enumerate() {
            if let Message::Assistant(reply @ super::Assistant { opaque: Some(_), .. }) =
                &item.message
            {
                let plain = super::Assistant { opaque: None, ..reply.clone() };
                *item = Item::new(item.seq, item.part, Message::Assistant(plain));
                self.cache.changed_from(position, BreakCause::Reasoning);
            }
        }
    }

    pub fn has_key(&self, key: &str) -> bool {
        self.items.iter().any(
            |item| matches!(&item.message, Message::User(user) if user.key.as_deref() == Some(key)),
        )
    }

    /// About how many tokens the next request holds.
    pub fn context(&self) -> u64 {
        let (counted, tokens) = self.measured.unwrap_or_else(|| {
            let tools = serde_json::to_string(&self.preamble.tools.schemas).unwrap_or_default();
            (0, (self.preamble.prompt.len() + tools.len()) as u64 / 4)
        });
        let messages = self.items.iter().skip(counted).map(|item| item.message.tokens());
        let amendments =
            self.preamble.amendments.iter().filter(|placed| placed.position >= counted);
        messages
            .chain(amendments.map(|placed| placed.amendment.tokens()))
            .fold(tokens, u64::saturating_add)
    }
}

/// Damage can give two calls one id. A result answers only one call, so the first is kept.
fn with_distinct_calls(mut message: Message) -> Message {
    if let Message::Assistant(reply) = &mut message {
        let mut ids = HashSet::new();
        reply.calls.retain(|call| ids.insert(call.id.clone()));
    }
    message
}

/// The calls of the last reply that have no result yet.
fn open_calls(items: &[Rc<Item>]) -> Vec<ToolCall> {
    let mut answered = Vec::new();
    for item in items.iter().rev() {
        match &item.message {
            Message::Tool(result) => answered.push(&result.id),
            Message::Assistant(reply) => {
                return reply
                    .calls
                    .iter()
                    .filter(|call| !answered.contains(&&call.id))
                    .cloned()
                    .collect();
            }
            Message::User(_) => break,
        }
    }
    Vec::new()
}
