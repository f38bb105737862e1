//! Exact integers, written as text.

use std::rc::Rc;

use num_bigint::BigInt;
use serde::{Deserialize, Deserializer, de::Error as _};

use crate::{
    host::{Many, Methods, methods},
    kernel::{Result, Value, bail, text},
};

pub const METHODS: Methods<()> = methods!(now: add, sub, mul, div, pow, compare, format);

const MAX_BITS: u64 = 8192;

struct Integer(BigInt);

fn parse(written: &str) -> Option<BigInt> {
    let (sign, unsigned) = written.strip_prefix('-').map_or((1, written), |rest| (-1, rest));
    let (radix, digits) = unsigned.strip_prefix("0x").map_or((10, unsigned), |rest| (16, rest));
    let is_plain = digits.len() as u64 <= MAX_BITS && digits.chars().all(|it| it.is_digit(radix));
    Some(is_plain.then(|| BigInt::parse_bytes(digits.as_bytes(), radix))?? * sign)
}

impl<'de> Deserialize<'de> for Integer {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(source)?;
        let number = match value.as_text() {
            Some(written) => parse(&written).ok_or(format!("{:?}", text::excerpt(&written, 80))),
            None => value.decode::<i64>().map(BigInt::from).map_err(|_| "this value".to_owned()),
        };
        let hint = "write decimal digits, or 0x and hexadecimal ones, in a string";
        let number =
            number.map_err(|it| D::Error::custom(format!("{it} is no exact integer; {hint}")))?;
        bounded(number.bits())
            .map(|()| Self(number))
            .map_err(|error| D::Error::custom(error.message))
    }
}

fn bounded(bits: u64) -> Result<()> {
    if bits > MAX_BITS {
        bail!(Limit, "an integer has at most {MAX_BITS} bits");
    }
    Ok(())
}

fn written(number: BigInt) -> Result<String> {
    bounded(number.bits()).map(|()| number.to_string())
}

fn add(_: &Rc<()>, (Integer(a), Integer(b)): (Integer, Integer)) -> Result<String> {
    written(a + b)
}

fn sub(_: &Rc<()>, (Integer(a), Integer(b)): (Integer, Integer)) -> Result<String> {
    written(a - b)
}

fn mul(_: &Rc<()>, (Integer(a), Integer(b)): (Integer, Integer)) -> Result<String> {
    written(a * b)
}

fn div(_: &Rc<()>, (Integer(a), Integer(b)): (Integer, Integer)) -> Result<Many> {
    if b == BigInt::ZERO {
        bail!(Invalid, "division by zero");
    }
    Ok(Many(vec![written(&a / &b)?.into(), written(a % b)?.into()]))
}

fn pow(_: &Rc<()>, (Integer(base), exponent): (Integer, u32)) -> Result<String> {
    bounded(base.bits().saturating_sub(1) * u64::from(exponent))?;
    written(base.pow(exponent))
}

fn compare(_: &Rc<()>, (Integer(a), Integer(b)): (Integer, Integer)) -> Result<i32> {
    Ok(a.cmp(&b) as i32)
}

fn format(_: &Rc<()>, (Integer(number), radix): (Integer, Option<u32>)) -> Result<String> {
    match radix.unwrap_or(10) {
        radix @ 2..=36 => Ok(number.to_str_radix(radix)),
        _ => bail!(Invalid, "a radix is from 2 to 36"),
    }
}
