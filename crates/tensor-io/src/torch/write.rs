//! The zip form, with only the instructions and globals that `weights_only=True` allows.

use std::io::{Seek, Write};

use super::opcode::*;
use super::storage::{UNTYPED, class_of};
use crate::item::Item;
use crate::{Compression, Error, Layout, Result, archive};

/// Writes one bare tensor, or a state dict.
pub fn write_items(writer: impl Write + Seek, items: &[Item<'_>], is_bare: bool) -> Result<()> {
    let mut pickle = Pickler(vec![PROTO, 2]);
    if is_bare {
        pickle.tensor(0, &items[0])?;
    } else {
        pickle.ordered_dict();
        for (key, item) in items.iter().enumerate() {
            pickle.text(&item.name)?;
            pickle.tensor(key, item)?;
            pickle.0.push(SETITEM);
        }
    }
    pickle.0.push(STOP);

    // No `.format_version`: it would let torch compute offsets from its own writer's layout.
    let mut zip = archive::Writer::new(writer);
    for (name, bytes) in [("data.pkl", &*pickle.0), ("byteorder", b"little"), ("version", b"3\n")] {
        zip.start(&format!("archive/{name}"), bytes.len(), Compression::Stored)?
            .write_all(bytes)?;
    }
    for (key, item) in items.iter().enumerate() {
        let name = format!("archive/data/{key}");
        item.write_elements(zip.start(&name, item.size(), Compression::Stored)?)?;
    }
    zip.finish()
}

struct Pickler(Vec<u8>);

impl Pickler {
    fn tensor(&mut self, key: usize, item: &Item<'_>) -> Result<()> {
        let class = class_of(item.dtype);
        let rebuild = if class.is_some() { "_rebuild_tensor_v2" } else { "_rebuild_tensor_v3" };
        self.global(("torch._utils", rebuild));
        self.0.extend([MARK, MARK]);
        self.text("storage")?;
        self.global(class.map_or(UNTYPED, |class| ("torch", class)));
        self.text(&key.to_string())?;
        self.text("cpu")?;
        self.count(if class.is_some() { item.shape.elements() } else { item.size() });
        self.0.extend([TUPLE, BINPERSID]);

        let offset = 0;
        self.count(offset);
        self.counts(&item.shape);
        self.counts(Layout::c_order(item.dtype, item.shape.clone()).strides());
        // It needs no gradient, and has no backward hooks.
        self.0.push(NEWFALSE);
        self.ordered_dict();
        if class.is_none() {
            self.global(("torch", item.dtype.name()));
        }
        self.0.extend([TUPLE, REDUCE]);
        Ok(())
    }

    fn ordered_dict(&mut self) {
        self.global(("collections", "OrderedDict"));
        self.0.extend([EMPTY_TUPLE, REDUCE]);
    }

    fn global(&mut self, (module, name): (&str, &str)) {
        self.0.push(GLOBAL);
        self.0.extend(format!("{module}\n{name}\n").bytes());
    }

    fn text(&mut self, text: &str) -> Result<()> {
        Error::check_limit("the length of a name in bytes", text.len(), u32::MAX as usize)?;
        self.0.push(BINUNICODE);
        self.0.extend((text.len() as u32).to_le_bytes().into_iter().chain(text.bytes()));
        Ok(())
    }

    fn count(&mut self, count: usize) {
        match i32::try_from(count) {
            Ok(small) => self.0.extend([BININT].into_iter().chain(small.to_le_bytes())),
            Err(_) => self.0.extend([LONG1, 8].into_iter().chain((count as u64).to_le_bytes())),
        }
    }

    fn counts(&mut self, counts: &[usize]) {
        self.0.push(MARK);
        counts.iter().for_each(|&count| self.count(count));
        self.0.push(TUPLE);
    }
}
