//! Images in messages, and scaling them down to what every provider takes.

use std::io::Cursor;

use base64::{Engine, prelude::BASE64_STANDARD};
use image::{
    DynamicImage, ImageDecoder, ImageFormat, ImageReader, ImageResult, codecs::jpeg::JpegEncoder,
    metadata::Orientation,
};
use serde::{Deserialize, Serialize};

use crate::kernel::{Result, bail, off_thread};

const MEDIA_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const MAX_BYTES: usize = 16_000_000;
const MAX_PIXELS: u64 = 64_000_000;
/// Anthropic's limit once a request holds more than twenty images.
const MAX_SENT_SIDE: u32 = 2000;
/// What fits in 5 MB of base64.
const MAX_SENT_BYTES: usize = 3_750_000;
/// The first that is small enough is used. Only a very grainy picture needs a lower one.
const JPEG_QUALITIES: [u8; 3] = [80, 50, 20];

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Image {
    pub media_type: String,
    /// Base64.
    pub data: String,
}

impl Image {
    pub fn check(&self) -> Result<()> {
        if !MEDIA_TYPES.contains(&self.media_type.as_str()) {
            bail!(Invalid, "an image's media_type is one of {}", MEDIA_TYPES.join(", "));
        }
        let Some(bytes) = BASE64_STANDARD.decode(&self.data).ok().filter(|bytes| !bytes.is_empty())
        else {
            bail!(Invalid, "an image's data must be base64");
        };
        if bytes.len() > MAX_BYTES {
            bail!(Limit, "an image is at most {} MB; scale it down", MAX_BYTES / 1_000_000);
        }
        if open(&bytes).is_ok_and(|decoder| pixels(&decoder) > MAX_PIXELS) {
            bail!(
                Limit,
                "an image is at most {} megapixels; scale it down",
                MAX_PIXELS / 1_000_000
            );
        }
        Ok(())
    }

    /// Scales it down if it is too large, and corrects its media type. What cannot be read is left for
    /// the server to judge.
    pub fn fit(&mut self) {
        let Ok(bytes) = BASE64_STANDARD.decode(&self.data) else { return };
        let Ok(decoder) = open(&bytes) else { return };
        let (width, height) = decoder.dimensions();
        if width.max(height) <= MAX_SENT_SIDE && bytes.len() <= MAX_SENT_BYTES {
            if let Ok(format) = image::guess_format(&bytes) {
                self.media_type = format.to_mime_type().to_owned();
            }
        } else if pixels(&decoder) <= MAX_PIXELS
            && let Ok(smaller) = shrink(decoder, image::guess_format(&bytes).ok(), MAX_SENT_BYTES)
        {
            *self = smaller;
        }
    }

    /// As `fit`, on another thread: scaling a large picture takes seconds.
    pub async fn fit_all(mut images: Vec<Self>) -> Result<Vec<Self>> {
        if images.is_empty() {
            return Ok(images);
        }
        off_thread(move |_| {
            images.iter_mut().for_each(Self::fit);
            Ok(images)
        })
        .await
    }

    fn encoded(format: ImageFormat, bytes: &[u8]) -> Self {
        Self { media_type: format.to_mime_type().to_owned(), data: BASE64_STANDARD.encode(bytes) }
    }
}

fn open(bytes: &[u8]) -> ImageResult<impl ImageDecoder> {
    ImageReader::new(Cursor::new(bytes)).with_guessed_format()?.into_decoder()
}

fn pixels(decoder: &impl ImageDecoder) -> u64 {
    let (width, height) = decoder.dimensions();
    u64::from(width) * u64::from(height)
}

/// As PNG, which keeps text sharp, unless only JPEG is small enough. A JPEG stays one: a photo is many
/// times larger as PNG, and is sent again with every request.
fn shrink(
    mut decoder: impl ImageDecoder,
    format: Option<ImageFormat>,
    max_bytes: usize,
) -> ImageResult<Image> {
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    let mut picture = DynamicImage::from_decoder(decoder)?;
    if picture.width().max(picture.height()) > MAX_SENT_SIDE {
        picture = picture.thumbnail(MAX_SENT_SIDE, MAX_SENT_SIDE);
    }
    picture.apply_orientation(orientation);

    let mut bytes = Vec::new();
    if format != Some(ImageFormat::Jpeg) {
        picture.write_to(Cursor::new(&mut bytes), ImageFormat::Png)?;
        if bytes.len() <= max_bytes {
            return Ok(Image::encoded(ImageFormat::Png, &bytes));
        }
    }
    let picture = picture.into_rgb8();
    for quality in JPEG_QUALITIES {
        bytes.clear();
        JpegEncoder::new_with_quality(&mut bytes, quality).encode_image(&picture)?;
        if bytes.len() <= max_bytes {
            break;
        }
    }
    Ok(Image::encoded(ImageFormat::Jpeg, &bytes))
}

#[test]
fn a_grainy_picture_loses_quality_until_it_fits() {
    let mut random = fastrand::Rng::with_seed(1);
    let grain =
        image::RgbImage::from_fn(200, 200, |_, _| image::Rgb([(); 3].map(|()| random.u8(..))));
    let mut png = Vec::new();
    grain.write_to(&mut Cursor::new(&mut png), ImageFormat::Png).unwrap();
    let size_within = |max_bytes| {
        let smaller = shrink(open(&png).unwrap(), Some(ImageFormat::Png), max_bytes).unwrap();
        BASE64_STANDARD.decode(smaller.data).unwrap().len()
    };
    let at_best_quality = size_within(100_000);
    assert!(size_within(at_best_quality - 1) < at_best_quality);
}
