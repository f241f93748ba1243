//! Takes a row's names and cells from any [`Serialize`] value, without copying them.

use std::fmt::Display;
use std::io::{Cursor, Write};

use serde::Serialize;
use serde::ser::{self, Impossible, SerializeMap, SerializeStruct, SerializeStructVariant};

use super::{Sink, Stop};
use crate::{Cell, Kind, ModelError};

/// Text up to this long, such as a date's, is formatted on the stack.
const SHORT_TEXT: usize = 128;

pub(super) fn feed(row: &(impl Serialize + ?Sized), sink: &mut dyn Sink) -> Result<(), Stop> {
    row.serialize(Serializer { sink, expected: Expected::Row })
}

struct Serializer<'s> {
    sink: &'s mut dyn Sink,
    expected: Expected<'s>,
}

enum Expected<'s> {
    Row,
    /// A map's key, whose slot is to be stored here.
    Name(&'s mut Option<usize>),
    /// The cell of this slot.
    Cell(usize),
}

/// The fields of a struct or the entries of a map.
struct Entries<'s> {
    sink: &'s mut dyn Sink,
    /// The slot of the latest name.
    slot: Option<usize>,
}

impl ser::Error for Stop {
    fn custom<T: Display>(reason: T) -> Self {
        ModelError::Row { reason: reason.to_string() }.into()
    }
}

impl<'s> Serializer<'s> {
    #[inline]
    fn cell(self, cell: Cell<'_>) -> Result<(), Stop> {
        match (self.expected, cell) {
            (Expected::Cell(slot), _) => self.sink.set(slot, cell),
            (Expected::Name(slot), Cell::Text(name)) => self.sink.slot(name).map(|at| *slot = at),
            (expected @ Expected::Name(_), Cell::Integer(position)) => {
                ser::Serializer::collect_str(Self { sink: self.sink, expected }, &position)
            }
            (expected, _) => Self { sink: self.sink, expected }.refuse(),
        }
    }

    fn entries(self) -> Result<Entries<'s>, Stop> {
        match self.expected {
            Expected::Row => Ok(Entries { sink: self.sink, slot: None }),
            _ => self.refuse(),
        }
    }

    #[cold]
    fn refuse<T>(self) -> Result<T, Stop> {
        Err(ser::Error::custom(match self.expected {
            Expected::Row => "it must be a struct or a map, with a name for each value".to_owned(),
            Expected::Name(_) => "its names must be text".to_owned(),
            Expected::Cell(slot) => format!(
                "the column {:?} must hold one number, text, truth value or nothing",
                self.sink.field(slot).name
            ),
        }))
    }
}

macro_rules! cells {
    ($($method:ident: $type:ty),*) => {$(
        fn $method(self, value: $type) -> Result<(), Stop> {
            self.cell(value.into())
        }
    )*};
}

/// An id beyond `i64` keeps its digits as text.
macro_rules! wide_integers {
    ($($method:ident: $type:ty),*) => {$(
        fn $method(self, value: $type) -> Result<(), Stop> {
            match i64::try_from(value) {
                Ok(value) => self.cell(Cell::Integer(value)),
                Err(_) => self.collect_str(&value),
            }
        }
    )*};
}

macro_rules! sequences {
    ($($method:ident($($type:ty),*)),*) => {$(
        fn $method(self, $(_: $type),*) -> Result<Impossible<(), Stop>, Stop> {
            self.refuse()
        }
    )*};
}

impl<'s> ser::Serializer for Serializer<'s> {
    type Ok = ();
    type Error = Stop;
    type SerializeSeq = Impossible<(), Stop>;
    type SerializeTuple = Impossible<(), Stop>;
    type SerializeTupleStruct = Impossible<(), Stop>;
    type SerializeTupleVariant = Impossible<(), Stop>;
    type SerializeMap = Entries<'s>;
    type SerializeStruct = Entries<'s>;
    type SerializeStructVariant = Entries<'s>;

    cells!(serialize_bool: bool, serialize_f64: f64, serialize_str: &str);
    cells!(serialize_i8: i8, serialize_i16: i16, serialize_i32: i32, serialize_i64: i64);
    cells!(serialize_u8: u8, serialize_u16: u16, serialize_u32: u32);
    wide_integers!(serialize_u64: u64, serialize_i128: i128, serialize_u128: u128);
    sequences!(serialize_seq(Option<usize>), serialize_tuple(usize));
    sequences!(serialize_tuple_struct(&'static str, usize));
    sequences!(serialize_tuple_variant(&'static str, u32, &'static str, usize));

    fn serialize_f32(self, value: f32) -> Result<(), Stop> {
        let is_category = |slot| matches!(self.sink.field(slot).kind, Kind::Category(_));
        match self.expected {
            // The level 0.1 is the decimal that this `f32` was rounded from.
            Expected::Cell(slot) if value.fract() != 0.0 && is_category(slot) => {
                self.collect_str(&value)
            }
            _ => self.cell(value.into()),
        }
    }

    fn serialize_char(self, value: char) -> Result<(), Stop> {
        self.cell(Cell::Text(value.encode_utf8(&mut [0; 4])))
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Result<(), Stop> {
        match str::from_utf8(bytes) {
            Ok(text) => self.cell(Cell::Text(text)),
            Err(_) => self.refuse(),
        }
    }

    fn collect_str<T: Display + ?Sized>(self, value: &T) -> Result<(), Stop> {
        let mut text = Cursor::new([0; SHORT_TEXT]);
        match write!(text, "{value}") {
            Ok(()) => self.serialize_bytes(&text.get_ref()[..text.position() as usize]),
            Err(_) => self.cell(Cell::Text(&value.to_string())),
        }
    }

    fn serialize_none(self) -> Result<(), Stop> {
        self.cell(Cell::Missing)
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<(), Stop> {
        value.serialize(self)
    }

    fn serialize_unit(self) -> Result<(), Stop> {
        self.cell(Cell::Missing)
    }

    fn serialize_unit_struct(self, _: &'static str) -> Result<(), Stop> {
        self.cell(Cell::Missing)
    }

    fn serialize_unit_variant(
        self,
        _: &'static str,
        _: u32,
        name: &'static str,
    ) -> Result<(), Stop> {
        self.cell(Cell::Text(name))
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        value: &T,
    ) -> Result<(), Stop> {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        _: u32,
        _: &'static str,
        value: &T,
    ) -> Result<(), Stop> {
        value.serialize(self)
    }

    fn serialize_map(self, _: Option<usize>) -> Result<Entries<'s>, Stop> {
        self.entries()
    }

    fn serialize_struct(self, _: &'static str, _: usize) -> Result<Entries<'s>, Stop> {
        self.entries()
    }

    fn serialize_struct_variant(
        self,
        _: &'static str,
        _: u32,
        _: &'static str,
        _: usize,
    ) -> Result<Entries<'s>, Stop> {
        self.entries()
    }
}

impl SerializeMap for Entries<'_> {
    type Ok = ();
    type Error = Stop;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, name: &T) -> Result<(), Stop> {
        name.serialize(Serializer { sink: self.sink, expected: Expected::Name(&mut self.slot) })
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Stop> {
        let Some(slot) = self.slot else { return Ok(()) };
        value.serialize(Serializer { sink: self.sink, expected: Expected::Cell(slot) })
    }

    fn end(self) -> Result<(), Stop> {
        Ok(())
    }
}

macro_rules! fields {
    ($($trait:ident),*) => {$(
        impl $trait for Entries<'_> {
            type Ok = ();
            type Error = Stop;

            fn serialize_field<T: Serialize + ?Sized>(
                &mut self,
                name: &'static str,
                value: &T,
            ) -> Result<(), Stop> {
                self.serialize_entry(name, value)
            }

            /// Structs mostly skip a field because it is `None`.
            fn skip_field(&mut self, name: &'static str) -> Result<(), Stop> {
                self.serialize_entry(name, &())
            }

            fn end(self) -> Result<(), Stop> {
                Ok(())
            }
        }
    )*};
}
fields!(SerializeStruct, SerializeStructVariant);
