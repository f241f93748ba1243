//! The two facts that only the Arrow schema beside a Parquet schema holds: which columns are
//! categories, and the unit of each duration.
//!
//! The schema is a FlatBuffers message (Arrow's `Message.fbs` and `Schema.fbs`). Arrow's own reader
//! would bring in its array crates, for five fields.

use std::collections::HashMap;

use base64::Engine;

/// What Arrow adds to a column's Parquet type.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ArrowType {
    #[default]
    Other,
    /// A dictionary whose values have no order.
    Categories,
    /// Seconds, with so many digits after the point.
    Duration(u32),
}

// The positions of fields in their tables.
const MESSAGE_HEADER: usize = 2;
const SCHEMA_FIELDS: usize = 1;
const FIELD_NAME: usize = 0;
const FIELD_TYPE_TAG: usize = 2;
const FIELD_TYPE: usize = 3;
const FIELD_DICTIONARY: usize = 4;
const FIELD_CHILDREN: usize = 5;
const DICTIONARY_IS_ORDERED: usize = 2;
const DURATION_UNIT: usize = 0;

const DURATION_TAG: u8 = 18;
/// Seconds, milliseconds, microseconds and nanoseconds are 0 to 3.
const DEFAULT_UNIT: u8 = 1;

/// The type of each column by its dotted path, or `None` if the schema is damaged.
pub fn types(encoded: &str) -> Option<HashMap<String, ArrowType>> {
    let bytes = base64::engine::general_purpose::STANDARD.decode(encoded).ok()?;
    // The message follows its length and, since Arrow 0.15, a marker before that.
    let message = bytes.strip_prefix(&[0xff; 4]).unwrap_or(&bytes).get(4..)?;
    let schema = Object { bytes: message, at: 0 }.follow()?.child(MESSAGE_HEADER)?;
    let mut pending = vec![(String::new(), schema.child(SCHEMA_FIELDS)?)];
    let mut types = HashMap::new();
    // Damaged offsets can make the fields share children, and so be far more than the bytes.
    let mut path_budget = 16 * message.len();
    while let Some((prefix, fields)) = pending.pop() {
        for index in 0..fields.number()? {
            let field = Object { at: fields.at + 4 * (index + 1), ..fields }.follow()?;
            let path =
                prefix.clone() + field.child(FIELD_NAME).and_then(Object::text).unwrap_or("");
            path_budget = path_budget.checked_sub(path.len() + 1)?;
            pending
                .extend(field.child(FIELD_CHILDREN).map(|children| (format!("{path}."), children)));
            types.insert(path, type_of(field));
        }
    }
    Some(types)
}

fn type_of(field: Object<'_>) -> ArrowType {
    let dictionary = field.child(FIELD_DICTIONARY);
    if field.byte(FIELD_TYPE_TAG) == Some(DURATION_TAG) {
        let unit = field.child(FIELD_TYPE).and_then(|duration| duration.byte(DURATION_UNIT));
        ArrowType::Duration(3 * u32::from(unit.unwrap_or(DEFAULT_UNIT).min(3)))
    } else if dictionary.is_some_and(|dictionary| dictionary.byte(DICTIONARY_IS_ORDERED) != Some(1))
    {
        ArrowType::Categories
    } else {
        ArrowType::Other
    }
}

/// A table, a vector, a string or an offset in a message.
#[derive(Clone, Copy)]
struct Object<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl<'a> Object<'a> {
    fn read<const N: usize>(self, at: usize) -> Option<[u8; N]> {
        self.bytes.get(at..)?.first_chunk().copied()
    }

    /// The offset here, or the length of the vector or string here.
    fn number(self) -> Option<usize> {
        Some(u32::from_le_bytes(self.read(self.at)?) as usize)
    }

    fn follow(self) -> Option<Self> {
        Some(Self { at: self.at.checked_add(self.number()?)?, ..self })
    }

    /// Where a table holds one of its fields, unless that has its default.
    fn slot(self, field: usize) -> Option<Self> {
        let back = i32::from_le_bytes(self.read(self.at)?);
        let vtable = self.at.checked_add_signed(back.checked_neg()? as isize)?;
        let entry =
            |index: usize| Some(usize::from(u16::from_le_bytes(self.read(vtable + 2 * index)?)));
        // The vtable's own size and the table's come first.
        let offset =
            entry(2 + field).filter(|&offset| offset > 0 && entry(0) > Some(4 + 2 * field))?;
        Some(Self { at: self.at + offset, ..self })
    }

    fn child(self, field: usize) -> Option<Self> {
        self.slot(field)?.follow()
    }

    fn byte(self, field: usize) -> Option<u8> {
        self.bytes.get(self.slot(field)?.at).copied()
    }

    fn text(self) -> Option<&'a str> {
        str::from_utf8(self.bytes.get(self.at + 4..)?.get(..self.number()?)?).ok()
    }
}
