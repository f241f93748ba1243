//! A folder with a folder for each class, as torchvision's `ImageFolder` reads.

use std::fmt;
use std::path::{Path, PathBuf};

use super::config::class_positions;
use super::listing::{files_below, folders_in, has_suffix};
use super::{Classes, Dataset, Error, Key, Result};

type Load<T> = Box<dyn Fn(&Path, Key) -> Result<T> + Send + Sync>;

/// Files such as `root/cat/1.jpg`, each with the number of its class. Each subfolder is a class,
/// in the order of their names, unless it holds only files of other types.
pub struct ClassFolder<T> {
    files: Vec<(PathBuf, usize)>,
    classes: Classes,
    load: Load<T>,
}

impl<T> ClassFolder<T> {
    /// Lists the files whose names have one of the `suffixes`, in any letter case and at any depth
    /// below their class. `load` turns a file into a sample, taking any randomness from the key.
    ///
    /// # Errors
    /// When the folder cannot be read, or has no such file in a folder of its own.
    pub fn new(
        root: impl AsRef<Path>,
        suffixes: &[&str],
        load: impl Fn(&Path, Key) -> Result<T> + Send + Sync + 'static,
    ) -> Result<Self> {
        let root = root.as_ref();
        let (mut files, mut names) = (Vec::new(), Vec::new());
        for folder in folders_in(root)? {
            let all = files_below(&root.join(&folder))?;
            let is_sample = |name: &&PathBuf| suffixes.iter().any(|end| has_suffix(name, end));
            let before = files.len();
            let paths = all.iter().filter(is_sample).map(|name| root.join(&folder).join(name));
            files.extend(paths.map(|path| (path, names.len())));
            // A class with no samples keeps its number, or the later ones would shift.
            if all.is_empty() || files.len() > before {
                names.push(folder.to_string_lossy().into_owned());
            }
        }
        if files.is_empty() {
            let problem = format!(
                "no folder in it has a file that ends in {suffixes:?}; give each class a folder"
            );
            return Err(Error::content(root, problem));
        }
        Ok(Self { files, classes: Classes { names, palette: None }, load: Box::new(load) })
    }

    /// Numbers the classes in this order. Give a validation folder the training folder's, or a
    /// class that it lacks would shift the others.
    ///
    /// # Errors
    /// When a name repeats, or the folder has a class that is not among them.
    pub fn with_classes(mut self, names: &[impl AsRef<str>]) -> Result<Self> {
        let names = Vec::from_iter(names.iter().map(|name| name.as_ref().to_owned()));
        // Looking the names up among themselves finds any that repeats.
        class_positions(&names, &names)?;
        let numbers = class_positions(&names, &self.classes.names)?;
        self.files.iter_mut().for_each(|(_, class)| *class = numbers[*class]);
        self.classes.names = names;
        Ok(self)
    }

    /// Each file and its class, as for the weights of a sampler.
    pub fn files(&self) -> &[(PathBuf, usize)] {
        &self.files
    }
}

impl<T: 'static> Dataset for ClassFolder<T> {
    type Item = (T, usize);

    fn len(&self) -> usize {
        self.files.len()
    }

    fn get(&self, index: usize, key: Key) -> Result<(T, usize)> {
        let (path, class) = self.files.get(index).ok_or(Error::Index { index, len: self.len() })?;
        Ok(((self.load)(path, key)?, *class))
    }

    fn name(&self, index: usize) -> String {
        let file = self.files.get(index);
        file.map_or_else(|| format!("sample {index}"), |(path, _)| path.display().to_string())
    }

    fn classes(&self) -> Option<&Classes> {
        Some(&self.classes)
    }
}

impl<T> fmt::Debug for ClassFolder<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClassFolder").field("classes", &self.classes).finish_non_exhaustive()
    }
}
