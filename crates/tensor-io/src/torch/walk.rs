//! Flattening a pickle's containers into named tensors and values.

use std::fmt::Write;

use super::pickle::{Id, Object, Pickle, long_value};
use super::storage::Storages;
use super::{numpy, tensor};
use crate::index::Index;
use crate::{DType, Entry, Error, Result, Value};

/// The deepest nesting. It also stops the walk of a container that holds itself.
const MAX_DEPTH: usize = 100;

/// About the memory that a visited object leaves behind, beside its name and text.
const VISIT_BYTES: usize = 64;

/// About the memory of a tensor's entry.
const ENTRY_BYTES: usize = 256;

pub fn flatten(pickle: &Pickle<'_>, storages: &Storages<'_>) -> Result<Index> {
    // A list that holds another twice, which holds another twice, doubles with every few bytes.
    let limit = pickle.len.saturating_mul(100).saturating_add(32 << 20).min(1 << 30);
    let mut walk =
        Walk { pickle, storages, name: String::new(), index: Index::default(), spent: 0, limit };
    walk.visit(pickle.root, 0)?;
    Ok(walk.index)
}

enum Node<'p> {
    Value(Value),
    Sequence(&'p [Id]),
    /// Keys and values in turn.
    Mapping(Vec<Id>),
    /// A tensor, or something to refuse.
    Other,
}

struct Walk<'p> {
    pickle: &'p Pickle<'p>,
    storages: &'p Storages<'p>,
    /// The keys that lead to the object being visited, joined by dots.
    name: String,
    index: Index,
    spent: usize,
    limit: usize,
}

impl<'p> Walk<'p> {
    fn visit(&mut self, id: Id, depth: usize) -> Result<()> {
        self.spend(self.name.len(), depth)?;
        let parent_len = self.name.len();
        let enter = |name: &mut String| {
            name.truncate(parent_len);
            name.extend((depth > 0).then_some('.'));
        };
        match self.node(id)? {
            Node::Value(value) => self.index.values.push((self.name.clone(), value)),
            Node::Sequence(items) => {
                self.index.is_nested = true;
                for (position, &item) in items.iter().enumerate() {
                    enter(&mut self.name);
                    self.name += &position.to_string();
                    self.visit(item, depth + 1)?;
                }
            }
            Node::Mapping(items) => {
                self.index.is_nested |= depth > 0;
                for &[key, item] in items.as_chunks().0 {
                    self.index.is_nested |= !matches!(self.pickle[key], Object::Text(_));
                    enter(&mut self.name);
                    self.spell_key(key, depth + 1)?;
                    self.visit(item, depth + 1)?;
                }
            }
            Node::Other => {
                let content = tensor::recognise(self.pickle, self.storages, id);
                let content = content.map_err(|error| error.in_entry(&self.name))?;
                let described = match &content {
                    Ok(stored) => 2 * size_of_val(stored.layout.strides()),
                    Err(unsupported) => unsupported.what.len(),
                };
                self.spend(ENTRY_BYTES + described, depth)?;
                self.index.entries.push(Entry::new(self.name.clone(), content));
            }
        }
        Ok(())
    }

    fn spell_key(&mut self, key: Id, depth: usize) -> Result<()> {
        self.spend(0, depth)?;
        match self.node(key)? {
            Node::Value(value) => write!(self.name, "{value}").expect("a string takes any text"),
            Node::Sequence(parts) => {
                for (position, &part) in parts.iter().enumerate() {
                    self.name.extend((position > 0).then_some(','));
                    self.spell_key(part, depth + 1)?;
                }
            }
            _ => {
                let what = format!("the Python object {} as a key", self.pickle.describe(key));
                return Err(Error::unsupported(what, "use text or numbers").in_entry(&self.name));
            }
        }
        Ok(())
    }

    fn node(&mut self, id: Id) -> Result<Node<'p>> {
        let pickle = self.pickle;
        let node = match &pickle[id] {
            Object::None => Node::Value(Value::None),
            &Object::Bool(value) => Node::Value(Value::Bool(value)),
            &Object::Int(value) => Node::Value(Value::Int(value.into())),
            Object::LongInt(bytes) => Node::Value(
                long_value(bytes).map_or_else(|| Value::Bytes(bytes.to_vec()), Value::Int),
            ),
            &Object::Float(value) => Node::Value(Value::Float(value)),
            Object::Text(text) => Node::Value(Value::Text(String::from_utf8_lossy(text).into())),
            Object::Bytes(bytes) => Node::Value(Value::Bytes(bytes.to_vec())),
            Object::Tuple(items) | Object::List(items) => Node::Sequence(items),
            Object::Dict(items) => Node::Mapping(items.clone()),
            Object::Global { .. } => match pickle.global(id) {
                Some(("torch", name)) if DType::ALL.iter().any(|dtype| dtype.name() == name) => {
                    Node::Value(Value::Text(pickle.describe(id)))
                }
                _ => Node::Other,
            },
            Object::Call { callee, arguments, items, .. } => {
                let call = pickle.global(*callee).zip(pickle.sequence(*arguments));
                let plain =
                    call.and_then(|(callee, all)| plain_call(pickle, id, callee, all, items));
                plain.unwrap_or(Node::Other)
            }
            Object::Persistent(_) => Node::Other,
        };
        match &node {
            Node::Value(Value::Text(text)) => self.spend(text.len(), 0)?,
            Node::Value(Value::Bytes(bytes)) => self.spend(bytes.len(), 0)?,
            Node::Mapping(items) => self.spend(size_of_val(&items[..]), 0)?,
            _ => {}
        }
        Ok(node)
    }

    fn spend(&mut self, bytes: usize, depth: usize) -> Result<()> {
        self.spent += VISIT_BYTES + bytes;
        Error::check_limit("the nesting of the pickle's containers", depth, MAX_DEPTH)?;
        let what = "the size in bytes of the pickle's containers, once unshared,";
        Error::check_limit(what, self.spent, self.limit)
    }
}

/// The plain containers and values that pickle spells as calls.
///
/// The walk's budget counts only the result, so this must not read much more than it returns.
fn plain_call<'p>(
    pickle: &'p Pickle<'p>,
    call: Id,
    callee: (&str, &str),
    arguments: &[Id],
    items: &[Id],
) -> Option<Node<'p>> {
    let module = if callee.0 == "__builtin__" { "builtins" } else { callee.0 };
    Some(match (module, callee.1, arguments) {
        ("collections", "OrderedDict", []) | ("collections", "defaultdict", [] | [_]) => {
            Node::Mapping(items.to_vec())
        }
        ("collections", "OrderedDict" | "Counter", &[initial]) => {
            let initial = match &pickle[initial] {
                Object::Dict(initial) => initial.clone(),
                // Python 2 passed a list of pairs. Anything else in it comes out as a key.
                _ => {
                    let pair = |&id| match pickle.sequence(id) {
                        Some(&[key, value]) => [key, value],
                        _ => [id, id],
                    };
                    pickle.sequence(initial)?.iter().flat_map(pair).collect()
                }
            };
            Node::Mapping([&initial, items].concat())
        }
        ("builtins", "set" | "frozenset", &[members]) | ("torch", "Size", &[members]) => {
            Node::Sequence(pickle.sequence(members)?)
        }
        ("builtins", "bytes", []) => Node::Value(Value::Bytes(Vec::new())),
        ("_codecs", "encode", _) => Node::Value(Value::Bytes(pickle.bytes(call, usize::MAX)?)),
        ("numpy.core.multiarray" | "numpy._core.multiarray", "scalar", &[dtype, bytes]) => {
            Node::Value(numpy::scalar(pickle, dtype, bytes)?)
        }
        ("torch", "device", &[kind]) => Node::Value(Value::Text(pickle.text(kind)?.to_owned())),
        ("torch", "device", &[kind, number]) => {
            Node::Value(Value::Text(format!("{}:{}", pickle.text(kind)?, pickle.count(number)?)))
        }
        _ => return None,
    })
}
