//! A serde reader for UBJSON (<https://ubjson.org>, draft 12). Numbers are big-endian.

use serde::de::value::Error;
use serde::de::{DeserializeSeed, Deserializer, Error as _, MapAccess, SeqAccess, Visitor};

/// XGBoost's documents nest eight deep.
const MAX_DEPTH: usize = 32;

pub(super) fn read<'de, T: serde::Deserialize<'de>>(bytes: &'de [u8]) -> Result<T, Error> {
    let mut reader = Reader { rest: bytes, implied: None, depth: 0 };
    let value = T::deserialize(&mut reader).map_err(|error| {
        Error::custom(format_args!("{error} at byte {}", bytes.len() - reader.rest.len()))
    })?;
    if reader.rest.is_empty() { Ok(value) } else { Err(Error::custom("bytes follow its end")) }
}

struct Reader<'de> {
    rest: &'de [u8],
    /// The next value's marker, if its container has declared it.
    implied: Option<u8>,
    depth: usize,
}

#[cold]
fn cut_short() -> Error {
    Error::custom("it is cut short")
}

impl<'de> Reader<'de> {
    #[inline]
    fn take<const N: usize>(&mut self) -> Result<[u8; N], Error> {
        let (bytes, rest) = self.rest.split_first_chunk().ok_or_else(cut_short)?;
        self.rest = rest;
        Ok(*bytes)
    }

    #[inline]
    fn marker(&mut self) -> Result<u8, Error> {
        self.implied.take().map_or_else(|| Ok(self.take::<1>()?[0]), Ok)
    }

    fn skip(&mut self, marker: u8) -> bool {
        self.rest.strip_prefix(&[marker]).map(|rest| self.rest = rest).is_some()
    }

    #[inline]
    fn integer(&mut self, marker: u8) -> Result<i64, Error> {
        Ok(match marker {
            b'i' => i8::from_be_bytes(self.take()?).into(),
            b'U' => u8::from_be_bytes(self.take()?).into(),
            b'I' => i16::from_be_bytes(self.take()?).into(),
            b'l' => i32::from_be_bytes(self.take()?).into(),
            b'L' => i64::from_be_bytes(self.take()?),
            _ => return Err(Error::custom(format_args!("unexpected marker {marker:#04x}"))),
        })
    }

    /// A count of things that take at least a byte each.
    fn count(&mut self) -> Result<usize, Error> {
        let marker = self.marker()?;
        let count = self.integer(marker)?;
        usize::try_from(count).ok().filter(|&count| count <= self.rest.len()).ok_or_else(|| {
            Error::custom(format_args!("it is cut short, or its count of {count} is wrong"))
        })
    }

    fn string(&mut self) -> Result<&'de str, Error> {
        let length = self.count()?;
        let text;
        (text, self.rest) = self.rest.split_at(length);
        str::from_utf8(text).map_err(Error::custom)
    }

    fn container<T>(
        &mut self,
        end: u8,
        visit: impl FnOnce(&mut Items<'_, 'de>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let marker = if self.skip(b'$') { Some(self.marker()?) } else { None };
        let left = if self.skip(b'#') { Some(self.count()?) } else { None };
        // Typed items of no size would let a few bytes stand for a long loop.
        if marker.is_some_and(|marker| left.is_none() || b"ZTF".contains(&marker)) {
            return Err(Error::custom("a typed container has no count or no contents"));
        }
        if self.depth == MAX_DEPTH {
            return Err(Error::custom(format_args!("it nests over {MAX_DEPTH} deep")));
        }
        self.depth += 1;
        let value = visit(&mut Items { reader: self, marker, left, end })?;
        self.depth -= 1;
        Ok(value)
    }
}

impl<'de> Deserializer<'de> for &mut Reader<'de> {
    type Error = Error;

    #[inline]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.marker()? {
            b'd' => visitor.visit_f32(f32::from_be_bytes(self.take()?)),
            b'D' => visitor.visit_f64(f64::from_be_bytes(self.take()?)),
            b'Z' => visitor.visit_unit(),
            b'T' => visitor.visit_bool(true),
            b'F' => visitor.visit_bool(false),
            b'C' => visitor.visit_char(self.take::<1>()?[0].into()),
            b'S' => visitor.visit_borrowed_str(self.string()?),
            b'[' => self.container(b']', |items| visitor.visit_seq(items)),
            b'{' => self.container(b'}', |items| visitor.visit_map(items)),
            marker => visitor.visit_i64(self.integer(marker)?),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.skip(b'Z') { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct
        seq tuple tuple_struct map struct enum identifier ignored_any
    }
}

/// The items of an array or object, which has either a count or an end marker.
struct Items<'r, 'de> {
    reader: &'r mut Reader<'de>,
    marker: Option<u8>,
    left: Option<usize>,
    end: u8,
}

impl<'de> Items<'_, 'de> {
    #[inline]
    fn has_next(&mut self) -> bool {
        match &mut self.left {
            Some(left) => left.checked_sub(1).map(|fewer| *left = fewer).is_some(),
            None => !self.reader.skip(self.end),
        }
    }

    #[inline]
    fn value<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        self.reader.implied = self.marker;
        seed.deserialize(&mut *self.reader)
    }
}

impl<'de> SeqAccess<'de> for Items<'_, 'de> {
    type Error = Error;

    #[inline]
    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        self.has_next().then(|| self.value(seed)).transpose()
    }

    fn size_hint(&self) -> Option<usize> {
        self.left
    }
}

impl<'de> MapAccess<'de> for Items<'_, 'de> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        let more = self.has_next();
        self.reader.implied = more.then_some(b'S');
        more.then(|| seed.deserialize(&mut *self.reader)).transpose()
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        self.value(seed)
    }
}
