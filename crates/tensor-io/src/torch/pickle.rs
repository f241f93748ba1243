//! Pickle protocols 2 to 5, parsed into inert data.
//!
//! Nothing is imported or called: a global is its name, and a call is a record of what would
//! have been called. Objects refer to each other by position, so sharing and cycles cost nothing
//! and dropping them does not recurse.

use std::collections::HashMap;
use std::ops::Index;

use super::opcode::*;
use crate::{Error, Result};

/// The most objects in a pickle. A tensor takes about 20.
const MAX_OBJECTS: usize = 1 << 23;

#[derive(Clone, Copy, Debug)]
pub struct Id(u32);

#[derive(Debug)]
pub enum Object<'a> {
    None,
    Bool(bool),
    Int(i64),
    /// Little-endian two's complement, too long for `Int`.
    LongInt(&'a [u8]),
    Float(f64),
    Text(&'a [u8]),
    Bytes(&'a [u8]),
    Tuple(Vec<Id>),
    /// A list or a set.
    List(Vec<Id>),
    /// Keys and values in turn.
    Dict(Vec<Id>),
    Global {
        module: &'a [u8],
        name: &'a [u8],
    },
    Call {
        callee: Id,
        arguments: Id,
        /// Keys and values in turn, set on the result afterwards.
        items: Vec<Id>,
        /// Whether the result was also appended to or given a state.
        is_altered: bool,
        state: Option<Id>,
    },
    /// Something that the pickle leaves to its container; in torch, a storage.
    Persistent(Id),
}

#[derive(Debug)]
pub struct Pickle<'a> {
    pub objects: Vec<Object<'a>>,
    pub root: Id,
    /// The bytes that it took up.
    pub len: usize,
}

impl<'a> Index<Id> for Pickle<'a> {
    type Output = Object<'a>;

    fn index(&self, id: Id) -> &Object<'a> {
        &self.objects[id.0 as usize]
    }
}

impl<'a> Pickle<'a> {
    /// Parses the pickle at the start of `bytes`.
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let mut machine = Machine { rest: bytes, ..Machine::default() };
        loop {
            let at = bytes.len() - machine.rest.len();
            let Some([opcode]) = machine.array() else {
                return Err(Error::damaged("its pickle is cut short"));
            };
            if let (STOP, Some(root)) = (opcode, machine.top()) {
                return Ok(Self { objects: machine.objects, root, len: at + 1 });
            }
            if machine.step(opcode).is_none() {
                let after = last_global(&machine.objects).map(|name| format!(" (after {name})"));
                return Err(Error::damaged(format_args!(
                    "the instruction {opcode:#04x} at byte {at} of its pickle is cut short, out \
                     of place, or not of protocols 2 to 5{}",
                    after.unwrap_or_default()
                )));
            }
            Error::check_limit("the number of pickled objects", machine.size(), MAX_OBJECTS)?;
        }
    }

    pub fn text(&self, id: Id) -> Option<&'a str> {
        match self[id] {
            Object::Text(bytes) => short_name(bytes),
            _ => None,
        }
    }

    pub fn count(&self, id: Id) -> Option<usize> {
        match self[id] {
            Object::Int(value) => value.try_into().ok(),
            _ => None,
        }
    }

    pub fn sequence(&self, id: Id) -> Option<&[Id]> {
        match &self[id] {
            Object::Tuple(items) | Object::List(items) => Some(items),
            _ => None,
        }
    }

    /// A string of bytes, unless the pickle spends more than `most` bytes on it.
    pub fn bytes(&self, id: Id, most: usize) -> Option<Vec<u8>> {
        match self[id] {
            Object::Bytes(bytes) | Object::Text(bytes) if bytes.len() <= most => {
                Some(bytes.to_vec())
            }
            // Protocol 2 has no bytes, so Python stores them as text with a character for each.
            Object::Call { callee, arguments, .. } => {
                let &[text, codec] = self.sequence(arguments)? else { return None };
                let Object::Text(text) = self[text] else { return None };
                let is_latin1 =
                    self.global(callee)? == ("_codecs", "encode") && self.text(codec)? == "latin1";
                (is_latin1 && text.len() <= most)
                    .then(|| String::from_utf8_lossy(text).chars().map(|byte| byte as u8).collect())
            }
            _ => None,
        }
    }

    /// The module and name of a global.
    pub fn global(&self, id: Id) -> Option<(&'a str, &'a str)> {
        match self[id] {
            Object::Global { module, name } => short_name(module).zip(short_name(name)),
            _ => None,
        }
    }

    /// The dotted name of a global, or of the one that a call would run, safe to print.
    pub fn describe(&self, id: Id) -> String {
        let id = if let Object::Call { callee, .. } = self[id] { callee } else { id };
        // Legacy files refer to a module's class as `("module", class, file, source)`.
        let id = match self[id] {
            Object::Persistent(parts) => self.sequence(parts).and_then(|all| all.get(1).copied()),
            _ => Some(id),
        };
        id.and_then(|id| self[id].global_name()).unwrap_or_else(|| "of an unknown class".to_owned())
    }
}

/// Names and keys are looked at once for each use, so their length must be bounded.
const MAX_NAME_BYTES: usize = 200;

fn short_name(bytes: &[u8]) -> Option<&str> {
    (bytes.len() <= MAX_NAME_BYTES).then(|| str::from_utf8(bytes).ok())?
}

/// The dotted name of the last global among the objects, safe to print.
pub fn last_global(objects: &[Object<'_>]) -> Option<String> {
    objects.iter().rev().find_map(Object::global_name)
}

impl Object<'_> {
    fn global_name(&self) -> Option<String> {
        let Self::Global { module, name } = self else { return None };
        let [module, name] = [module, name].map(|part| &part[..part.len().min(MAX_NAME_BYTES)]);
        Some(format!("{}.{}", module.escape_ascii(), name.escape_ascii()))
    }
}

/// Its methods give `None` when the pickle is malformed.
#[derive(Default)]
struct Machine<'a> {
    rest: &'a [u8],
    objects: Vec<Object<'a>>,
    stack: Vec<Id>,
    marks: Vec<usize>,
    memo: HashMap<usize, Id>,
}

impl<'a> Machine<'a> {
    fn step(&mut self, opcode: u8) -> Option<()> {
        match opcode {
            PROTO => self.unsigned(1).filter(|&protocol| protocol <= 5).map(drop)?,
            FRAME => self.take(8).map(drop)?,
            MARK => self.marks.push(self.stack.len()),
            POP if self.top().is_some() => self.pop().map(drop)?,
            POP | POP_MARK => self.pop_to_mark().map(drop)?,
            DUP => self.stack.push(self.top()?),
            BINPUT | LONG_BINPUT | MEMOIZE => {
                let key = match opcode {
                    MEMOIZE => self.memo.len(),
                    _ => self.unsigned(if opcode == BINPUT { 1 } else { 4 })?,
                };
                self.memo.insert(key, self.top()?);
            }
            BINGET | LONG_BINGET => {
                let key = self.unsigned(if opcode == BINGET { 1 } else { 4 })?;
                self.stack.push(*self.memo.get(&key)?);
            }
            APPEND | APPENDS | ADDITEMS => {
                let new = if opcode == APPEND { self.pop_last(1)? } else { self.pop_to_mark()? };
                match self.top_mut()? {
                    Object::List(items) => items.extend(new),
                    Object::Call { is_altered, .. } => *is_altered = true,
                    _ => return None,
                }
            }
            SETITEM | SETITEMS => {
                let new = if opcode == SETITEM { self.pop_last(2)? } else { self.pop_to_mark()? };
                match self.top_mut().filter(|_| new.len().is_multiple_of(2))? {
                    Object::Dict(items) | Object::Call { items, .. } => items.extend(new),
                    _ => return None,
                }
            }
            BUILD => {
                let new = self.pop()?;
                let Object::Call { is_altered, state, .. } = self.top_mut()? else { return None };
                (*is_altered, *state) = (true, Some(new));
            }
            _ => {
                let object = self.object(opcode)?;
                self.stack.push(Id(self.objects.len() as u32));
                self.objects.push(object);
            }
        }
        Some(())
    }

    /// Runs an instruction that makes an object.
    fn object(&mut self, opcode: u8) -> Option<Object<'a>> {
        Some(match opcode {
            NONE => Object::None,
            NEWTRUE | NEWFALSE => Object::Bool(opcode == NEWTRUE),
            // Python 2 wrote an `int` of over 32 bits as text in every protocol.
            INT => Object::Int(str::from_utf8(self.line()?).ok()?.parse().ok()?),
            BININT => Object::Int(i32::from_le_bytes(self.array()?).into()),
            BININT1 => Object::Int(self.unsigned(1)? as i64),
            BININT2 => Object::Int(self.unsigned(2)? as i64),
            LONG1 | LONG4 => {
                let bytes = self.counted(if opcode == LONG1 { 1 } else { 4 })?;
                let small = long_value(bytes).and_then(|value| value.try_into().ok());
                small.map_or(Object::LongInt(bytes), Object::Int)
            }
            BINFLOAT => Object::Float(f64::from_be_bytes(self.array()?)),
            SHORT_BINUNICODE | SHORT_BINSTRING => Object::Text(self.counted(1)?),
            BINUNICODE | BINSTRING => Object::Text(self.counted(4)?),
            BINUNICODE8 => Object::Text(self.counted(8)?),
            SHORT_BINBYTES => Object::Bytes(self.counted(1)?),
            BINBYTES => Object::Bytes(self.counted(4)?),
            BINBYTES8 | BYTEARRAY8 => Object::Bytes(self.counted(8)?),
            EMPTY_TUPLE => Object::Tuple(Vec::new()),
            TUPLE1..=TUPLE3 => Object::Tuple(self.pop_last(usize::from(opcode - TUPLE1) + 1)?),
            TUPLE => Object::Tuple(self.pop_to_mark()?),
            EMPTY_LIST | EMPTY_SET => Object::List(Vec::new()),
            FROZENSET => Object::List(self.pop_to_mark()?),
            EMPTY_DICT => Object::Dict(Vec::new()),
            GLOBAL => Object::Global { module: self.line()?, name: self.line()? },
            STACK_GLOBAL => Object::Global { name: self.pop_text()?, module: self.pop_text()? },
            REDUCE | NEWOBJ | NEWOBJ_EX => {
                let is_altered = opcode == NEWOBJ_EX;
                let parts = self.pop_last(2 + usize::from(is_altered))?;
                Object::Call {
                    callee: parts[0],
                    arguments: parts[1],
                    items: vec![],
                    is_altered,
                    state: None,
                }
            }
            BINPERSID => Object::Persistent(self.pop()?),
            _ => return None,
        })
    }

    fn size(&self) -> usize {
        self.objects.len().max(self.stack.len()).max(self.marks.len()).max(self.memo.len())
    }

    fn take(&mut self, count: usize) -> Option<&'a [u8]> {
        self.rest.split_off(..count)
    }

    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.take(N)?.try_into().ok()
    }

    fn unsigned(&mut self, width: usize) -> Option<usize> {
        self.take(width)?.iter().rfold(0, |n, &byte| n << 8 | u64::from(byte)).try_into().ok()
    }

    /// Bytes that follow their count.
    fn counted(&mut self, width: usize) -> Option<&'a [u8]> {
        let count = self.unsigned(width)?;
        self.take(count)
    }

    fn line(&mut self) -> Option<&'a [u8]> {
        let end = self.rest.iter().position(|&byte| byte == b'\n')?;
        Some(&self.take(end + 1)?[..end])
    }

    /// The part of the stack above the last mark, which is all that an instruction may touch.
    fn frame(&self) -> &[Id] {
        &self.stack[self.marks.last().copied().unwrap_or(0)..]
    }

    fn top(&self) -> Option<Id> {
        self.frame().last().copied()
    }

    fn top_mut(&mut self) -> Option<&mut Object<'a>> {
        let Id(position) = self.top()?;
        Some(&mut self.objects[position as usize])
    }

    fn pop(&mut self) -> Option<Id> {
        self.top().and_then(|_| self.stack.pop())
    }

    fn pop_text(&mut self) -> Option<&'a [u8]> {
        let &mut Object::Text(text) = self.top_mut()? else { return None };
        self.pop().map(|_| text)
    }

    fn pop_last(&mut self, count: usize) -> Option<Vec<Id>> {
        (count <= self.frame().len())
            .then(|| self.stack.drain(self.stack.len() - count..).collect())
    }

    fn pop_to_mark(&mut self) -> Option<Vec<Id>> {
        Some(self.stack.drain(self.marks.pop()?..).collect())
    }
}

/// The value of a pickled long integer, if it fits.
pub fn long_value(bytes: &[u8]) -> Option<i128> {
    let is_negative = bytes.last().is_some_and(|&high| high >= 0x80);
    let mut wide = [if is_negative { 0xff } else { 0 }; 16];
    wide.get_mut(..bytes.len())?.copy_from_slice(bytes);
    Some(i128::from_le_bytes(wide))
}
