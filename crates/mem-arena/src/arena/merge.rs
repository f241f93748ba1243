//! Joining the arenas of a model's parts, so that one optimiser steps over them all.

use std::collections::HashSet;
use std::ops::Range;

use bytemuck::Pod;
use ndarray::{ArrayViewD, Dimension};

use super::{Arena, GRADIENT_PREFIX, Handle, Row};
use crate::Error;

/// A merge that was refused, with the children handed back.
#[derive(Debug, thiserror::Error)]
#[error("{error}")]
pub struct MergeError<T> {
    /// The reason.
    pub error: Error,
    /// The children, as they were.
    pub children: Vec<(String, Arena<T>)>,
}

impl<T> From<MergeError<T>> for Error {
    fn from(refused: MergeError<T>) -> Self {
        refused.error
    }
}

impl<T: Pod> Arena<T> {
    /// Appends the slots and values of named child arenas. If there is any child, the arena is
    /// then sealed: it cannot grow or move, and only [`nest`](Self::nest) accepts it as a child.
    ///
    /// A child's handles work on this arena. Its slot `W` is now `<child>.W`, or `W` through
    /// [`member`](Self::member). The child itself is gone, so nothing can be added to it:
    ///
    /// ```compile_fail,E0382
    /// # use boskage_mem_arena::Arena;
    /// let (mut parent, mut child) = (Arena::<f32>::new(), Arena::new());
    /// parent.merge([("child", child)]).unwrap();
    /// child.add("b", 2);
    /// ```
    ///
    /// # Errors
    /// When any of the arenas is sealed, names collide, or the size is refused.
    pub fn merge(
        &mut self,
        children: impl IntoIterator<Item = (impl Into<String>, Self)>,
    ) -> Result<(), MergeError<T>> {
        self.join(children, false)
    }

    /// As [`merge`](Self::merge), but the children may be merged arenas themselves, to any depth:
    /// a slot is then `encoder.layer0.W`, and a member `encoder.layer0`.
    ///
    /// If two children are clones, the handles that they share become ambiguous and are refused.
    /// Get new ones from [`Member::handle`].
    ///
    /// # Errors
    /// When this arena is sealed, names collide, or the size is refused.
    pub fn nest(
        &mut self,
        children: impl IntoIterator<Item = (impl Into<String>, Self)>,
    ) -> Result<(), MergeError<T>> {
        self.join(children, true)
    }

    /// The child that was merged under this name.
    pub fn member<'a>(&'a self, name: &str) -> Option<Member<'a, T>> {
        let (name, span) = self.members.get_key_value(name)?;
        Some(Member { arena: self, name, span: span.clone() })
    }

    fn join(
        &mut self,
        children: impl IntoIterator<Item = (impl Into<String>, Self)>,
        may_nest: bool,
    ) -> Result<(), MergeError<T>> {
        let children =
            Vec::from_iter(children.into_iter().map(|(name, child)| (name.into(), child)));
        if !may_nest && children.iter().any(|(_, child)| !child.is_resizable()) {
            return Err(MergeError { error: Error::Sealed, children });
        }
        if !children.is_empty() {
            let spans = match self.reserve(&children) {
                Ok(spans) => spans,
                Err(error) => return Err(MergeError { error, children }),
            };
            children.into_iter().zip(spans).for_each(|(child, span)| self.append(child, span));
        }
        Ok(())
    }

    /// Checks the names, grows the buffer and returns each child's span. The rest cannot fail.
    fn reserve(&mut self, children: &[(String, Self)]) -> Result<Vec<Range<usize>>, Error> {
        self.check_resizable()?;
        let mut layout = self.layout;
        let mut alignment = 1;
        let mut spans = Vec::new();
        let mut prefixed = HashSet::new();
        for (prefix, child) in children {
            // A name that ends in a dot stands for a member, and the empty one for the child itself.
            let members = child.members.keys().map(|member| format!("{member}."));
            let names: HashSet<_> =
                child.names.keys().cloned().chain(members).chain([String::new()]).collect();
            for name in names.iter().map(|name| format!("{prefix}.{name}")) {
                self.check_name(&name)?;
                if let Some(name) = prefixed.replace(name) {
                    return Err(Error::DuplicateName { name: name.trim_end_matches('.').into() });
                }
            }
            layout = layout.strictest(child.layout);
            alignment = child.storage.alignment.max(alignment);
            spans.push(layout.place(child.used())?);
        }
        self.storage.reallocate(self.used(), layout.end(), alignment)?;
        self.layout = layout;
        Ok(spans)
    }

    fn append(&mut self, (prefix, child): (String, Self), span: Range<usize>) {
        let first = self.slots.len();
        self.storage.copy_from(span.start, &child.storage, span.len());
        for (owner, slots) in child.owners() {
            let known = self.former_owners.entry(owner).and_modify(|ambiguous| *ambiguous = 0..0);
            known.or_insert(shifted(slots, first));
        }
        for mut slot in child.slots {
            slot.name = format!("{prefix}.{}", slot.name);
            slot.span = shifted(slot.span, span.start);
            self.record(slot);
        }
        for (name, (index, row)) in child.names {
            self.names.insert(format!("{prefix}.{name}"), (first + index, row));
        }
        for (name, part) in child.members {
            self.members.insert(format!("{prefix}.{name}"), shifted(part, span.start));
        }
        self.members.insert(prefix, span);
    }
}

fn shifted(range: Range<usize>, by: usize) -> Range<usize> {
    range.start + by..range.end + by
}

/// A merged child's part of its parent, under the names that the child used.
#[derive(Debug)]
pub struct Member<'a, T> {
    arena: &'a Arena<T>,
    name: &'a str,
    span: Range<usize>,
}

impl<'a, T: Pod> Member<'a, T> {
    /// As [`Arena::handle`]. Write through it in the parent.
    pub fn handle<D: Dimension>(&self, name: &str) -> Option<Handle<D>> {
        self.arena.handle(&match name.strip_prefix(GRADIENT_PREFIX) {
            Some(slot) => format!("{GRADIENT_PREFIX}{}.{slot}", self.name),
            None => format!("{}.{name}", self.name),
        })
    }

    /// As [`Arena::get`].
    pub fn get(&self, name: &str) -> Option<ArrayViewD<'a, T>> {
        self.handle(name).map(|handle| self.arena.view(handle))
    }

    /// As [`Arena::weights`].
    pub fn weights(&self) -> &'a [T] {
        self.arena.storage.get(Row::Weights, self.span.clone())
    }

    /// As [`Arena::used`].
    pub fn used(&self) -> usize {
        self.span.len()
    }
}
