//! Times, as milliseconds since 1970.

use std::rc::Rc;

use jiff::{Timestamp, civil::DateTime, fmt::strtime, tz::TimeZone};

use crate::{
    host::{Methods, methods},
    kernel::{Result, bail, error},
};

pub const METHODS: Methods<()> = methods!(now: now, format, parse);

const MAX_PATTERN: usize = 64 << 10;

fn now(_: &Rc<()>, (): ()) -> Result<i64> {
    Ok(Timestamp::now().as_millisecond())
}

fn format(_: &Rc<()>, (ms, pattern, utc): (f64, Option<String>, Option<bool>)) -> Result<String> {
    let zone =
        if pattern.is_none() || utc == Some(true) { TimeZone::UTC } else { TimeZone::system() };
    let pattern = pattern.as_deref().unwrap_or("%Y-%m-%dT%H:%M:%S%.3fZ");
    if pattern.len() > MAX_PATTERN {
        bail!(Limit, "a format is at most {MAX_PATTERN} bytes");
    }
    let formatted = Timestamp::from_millisecond(ms as i64)
        .and_then(|time| strtime::format(pattern, &time.to_zoned_datetime(zone)));
    formatted.map_err(|cause| error!(Invalid, "{cause}"))
}

fn parse(_: &Rc<()>, (text,): (String,)) -> Result<Option<i64>> {
    let local = || {
        Some(
            text.trim()
                .parse::<DateTime>()
                .ok()?
                .to_zoned_datetime(TimeZone::system())
                .ok()?
                .timestamp(),
        )
    };
    Ok(text.trim().parse::<Timestamp>().ok().or_else(local).map(Timestamp::as_millisecond))
}
