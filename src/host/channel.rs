//! `ctx.channel`: a bounded queue between a plugin's tasks.

use std::{
    cell::{Cell, RefCell},
    collections::VecDeque,
    rc::Rc,
};

use serde::Deserialize;
use tokio::sync::Notify;

use super::{Ctx, Many, Methods, arguments::duration, methods};
use crate::{
    kernel::{Result, Value, bail, object},
    script::keeping_arguments,
};

pub const METHODS: Methods<Ctx> = methods!(now: channel);
const CHANNEL: Methods<Channel> = methods!(now: close; later: send, receive);

const DEFAULT_CAPACITY: usize = 100;
const MAX_CAPACITY: usize = 10_000;

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Options {
    capacity: Option<usize>,
}

#[derive(Default)]
struct Channel {
    capacity: usize,
    queue: RefCell<VecDeque<Value>>,
    is_closed: Cell<bool>,
    has_room: Notify,
    has_values: Notify,
}

fn channel(_: &Rc<Ctx>, (options,): (Option<Options>,)) -> Result<Value> {
    let capacity = options.unwrap_or_default().capacity.unwrap_or(DEFAULT_CAPACITY);
    if !(1..=MAX_CAPACITY).contains(&capacity) {
        bail!(Invalid, "a channel's `capacity` is 1 to {MAX_CAPACITY}");
    }
    let table = CHANNEL.table(&Rc::new(Channel { capacity, ..Channel::default() }), "channel");
    let send = keeping_arguments(table.get("send").decode()?);
    Ok(table.merged(&object! { "send": send }))
}

async fn send(channel: Rc<Channel>, (value,): (Value,)) -> Result<()> {
    if value.is_nil() {
        bail!(
            Invalid,
            "nil cannot be sent, since `receive` gives it when there is nothing; send true"
        );
    }
    while channel.queue.borrow().len() >= channel.capacity && !channel.is_closed.get() {
        channel.has_room.notified().await;
    }
    if channel.is_closed.get() {
        bail!(Gone, "the channel is closed");
    }
    channel.queue.borrow_mut().push_back(value);
    channel.has_values.notify_one();
    Ok(())
}

async fn receive(channel: Rc<Channel>, (ms,): (Option<f64>,)) -> Result<Many> {
    let arrival = async {
        while channel.queue.borrow().is_empty() && !channel.is_closed.get() {
            channel.has_values.notified().await;
        }
    };
    tokio::time::timeout(duration(ms.unwrap_or(f64::MAX))?, arrival).await.ok();
    let Some(value) = channel.queue.borrow_mut().pop_front() else {
        let reason = if channel.is_closed.get() { "closed" } else { "timeout" };
        return Ok(Many(vec![Value::Nil, reason.into()]));
    };
    channel.has_room.notify_one();
    Ok(Many(vec![value]))
}

fn close(channel: &Rc<Channel>, (): ()) -> Result<()> {
    channel.is_closed.set(true);
    channel.has_room.notify_waiters();
    channel.has_values.notify_waiters();
    Ok(())
}
